//go:build linux

package bench

import (
	"bufio"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	events     = 10_000_000
	partitions = 2
)

var scratch string

func TestMain(m *testing.M) {
	scratch = must(os.MkdirTemp("", "chronos-bench"))
	defer os.RemoveAll(scratch)
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var binary = sync.OnceValue(func() string {
	path := filepath.Join(scratch, "chronos-sqld")
	if out, err := exec.Command("go", "build", "-o", path, "../cmd/chronos-sqld").CombinedOutput(); err != nil {
		panic(string(out))
	}
	return path
})

const callColumns = `ts TIMESTAMP, trace VARCHAR, customer VARCHAR, route VARCHAR, account BIGINT, visit VARCHAR,
	millis DOUBLE, bytes BIGINT, fault VARCHAR, WATERMARK FOR ts AS ts - INTERVAL '4' SECOND`

// appendCall appends the i-th of a series of API calls, 2,000 a second and up to 2 s out of order.
func appendCall(dst []byte, i int, r *rand.Rand) []byte {
	at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(i/2+r.IntN(2000)) * time.Millisecond)
	fault := "null"
	if r.IntN(40) == 0 {
		fault = `"the peer said \"later\""`
	}
	dst = at.AppendFormat(append(dst, `{"ts":"`...), "2006-01-02T15:04:05.000Z")
	return fmt.Appendf(dst, `","trace":"%016x%016x","customer":"customer-%d","route":"/v1/route/%d","account":%d,"visit":"v%d","millis":%.2f,"bytes":%d,"fault":%s}`,
		r.Uint64(), r.Uint64(), r.IntN(1000), r.IntN(6), r.IntN(1_300_000), i/100+r.IntN(2000), 10*math.Pow(300, r.Float64()), r.IntN(9000), fault)
}

// callFiles returns a folder with the calls as JSON Lines, a file for each partition.
var callFiles = sync.OnceValue(func() string {
	dir := must(os.MkdirTemp(scratch, "calls"))
	var writing sync.WaitGroup
	for p := range partitions {
		writing.Go(func() {
			f := must(os.Create(filepath.Join(dir, fmt.Sprint(p, ".jsonl"))))
			w, r := bufio.NewWriterSize(f, 1<<20), rand.New(rand.NewPCG(1, uint64(p)))
			for i := p; i < events; i += partitions {
				must(w.Write(append(appendCall(w.AvailableBuffer(), i, r), '\n')))
			}
			must(0, w.Flush())
			must(0, f.Sync())
			must(0, f.Close())
		})
	}
	writing.Wait()
	return dir
})

func callsIn(dir string) string {
	return fmt.Sprintf("CREATE STREAM calls (%s) WITH (CONNECTOR='file', PATH='%s/*.jsonl');\n", callColumns, dir)
}

type outcome struct {
	wall, cpu time.Duration
	peakMiB   float64
	stdout    string
}

// run runs a script in a new data directory.
func run(b *testing.B, script string, flags ...string) outcome {
	b.Helper()
	dir := must(os.MkdirTemp(scratch, "data"))
	defer os.RemoveAll(dir)
	return command(b, script, append([]string{"run", "-", "--format", "csv", "--data-dir", dir}, flags...)...)
}

func command(b *testing.B, stdin string, args ...string) outcome {
	b.Helper()
	cmd := exec.Command(binary(), args...)
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	start := time.Now()
	must(0, cmd.Start())
	peak := make(chan float64)
	go func() { peak <- watchPeak(cmd.Process.Pid) }()
	if err := cmd.Wait(); err != nil {
		b.Fatalf("%v: %s", err, &stderr)
	}
	wall, ended := time.Since(start), cmd.ProcessState
	return outcome{wall, ended.UserTime() + ended.SystemTime(), <-peak, stdout.String()}
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// watchPeak returns a process's peak resident memory in MiB, once it has ended.
// Its rusage will not do, since that starts from the peak of the process that started it.
func watchPeak(pid int) (peak float64) {
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // It is empty once the process has gone.
		found := highWaterMark.FindSubmatch(status)
		if found == nil {
			return peak
		}
		peak = must(strconv.ParseFloat(string(found[1]), 64)) / 1024
		time.Sleep(2 * time.Millisecond)
	}
}

func (o outcome) report(b *testing.B, rows int) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(rows)/1e6/o.wall.Seconds(), "Mrows/s")
	b.ReportMetric(float64(o.cpu.Nanoseconds())/float64(rows), "cpu-ns/row")
	b.ReportMetric(o.peakMiB, "peak-MiB")
}

// expect fails unless the script's last line of output is the one given.
func (o outcome) expect(b *testing.B, last string) outcome {
	b.Helper()
	if !strings.HasSuffix(o.stdout, "\n"+last+"\n") {
		b.Fatalf("the output is %q, which does not end with %q", o.stdout, last)
	}
	return o
}

type server struct {
	*pgx.Conn
	b   *testing.B
	cmd *exec.Cmd
}

var listening = regexp.MustCompile(`127\.0\.0\.1:\d+`)

func serve(b *testing.B, dataDir string, flags ...string) *server {
	b.Helper()
	s := &server{b: b, cmd: exec.Command(binary(), append([]string{"serve", "--listen", "127.0.0.1:0", "--data-dir", dataDir}, flags...)...)}
	s.cmd.Env = append(os.Environ(), "CHRONOS_PASSWORD=bench")
	out := must(s.cmd.StdoutPipe())
	s.cmd.Stderr = s.cmd.Stdout
	must(0, s.cmd.Start())
	b.Cleanup(s.kill)
	for lines := bufio.NewScanner(out); s.Conn == nil; {
		if !lines.Scan() {
			b.Fatal("the server did not start")
		}
		if address := listening.FindString(lines.Text()); address != "" {
			s.Conn = must(pgx.Connect(context.Background(), "postgres://chronos:bench@"+address+"/bench?sslmode=disable"))
		}
	}
	return s
}

func (s *server) kill() {
	_ = s.cmd.Process.Kill() // It may have been killed already.
	_ = s.cmd.Wait()
}

func (s *server) do(statements string) {
	s.b.Helper()
	if _, err := s.PgConn().Exec(context.Background(), statements).ReadAll(); err != nil {
		s.b.Fatal(err)
	}
}

func (s *server) number(query string) (n int64) {
	s.b.Helper()
	if err := s.QueryRow(context.Background(), query).Scan(&n); err != nil {
		s.b.Fatal(err)
	}
	return n
}
