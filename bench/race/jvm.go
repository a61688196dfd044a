package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A jvm runs a peer's jobs one after another, so that its start-up is never timed and later jobs find it warm.
// It takes an order on each line of its input, and answers each with the line "ok":
//
//	start JOB   answered once the job is planned and its status is running
//	await       answered once the job has reached the end of its input
//	save FILE   as await, but for a query, whose rows it writes as a fileJob's Output
//	cancel      answered once the job has stopped
type jvm struct {
	cmd     *exec.Cmd
	orders  io.Writer
	answers *bufio.Scanner
}

var programs = map[engine]struct{ source, version string }{
	flink:   {"FlinkJobs.java", flinkVersion},
	streams: {"StreamsJobs.java", streamsVersion},
}

func (t track) startJVM(ctx context.Context, e engine) (*jvm, error) {
	program := programs[e]
	jars, err := installJars(ctx, e, program.version)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(t.scratch, string(e))
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(dir, embedded); err != nil {
		return nil, err
	}
	// The parallel collector is the one that Java's tuning guide advises for throughput.
	j := &jvm{cmd: exec.Command("java", "-XX:+UseParallelGC", "-XX:InitialRAMPercentage=15", "-XX:MaxRAMPercentage=50",
		"--add-opens=java.base/java.util=ALL-UNNAMED", "-Djava.io.tmpdir="+dir, "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
		"-cp", filepath.Join(jars, "*"), filepath.Join(dir, "peers", program.source), fmt.Sprint(partitions))}
	j.cmd.Stderr = os.Stderr
	if j.orders, err = j.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := j.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	j.answers = bufio.NewScanner(out)
	if err := j.cmd.Start(); err != nil {
		return nil, err
	}
	return j, nil
}

// order kills the JVM if ctx ends before it has answered.
func (j *jvm) order(ctx context.Context, text string) error {
	defer context.AfterFunc(ctx, func() { _ = j.cmd.Process.Kill() })()
	if _, err := fmt.Fprintln(j.orders, strings.ReplaceAll(text, "\n", " ")); err != nil {
		return err
	}
	for j.answers.Scan() {
		if j.answers.Text() == "ok" {
			return nil
		}
	}
	return fmt.Errorf("the JVM ended: %w", io.ErrUnexpectedEOF)
}

func (j *jvm) kill() {
	_ = j.cmd.Process.Kill() // It may have ended by itself.
	_ = j.cmd.Wait()
}
