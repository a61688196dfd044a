package rig

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// CPU returns the user and system time that a process has used so far, to a hundredth of a second. It needs Linux.
func CPU(pid int) (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	// The program's name, in parentheses, may hold spaces.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	var user, system int64
	_, err = fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	return time.Duration(user+system) * 10 * time.Millisecond, err
}

var residentSizes = regexp.MustCompile(`VmHWM:\s*(\d+) kB\nVmRSS:\s*(\d+) kB`)

// ResidentMiB returns the memory that a process has now, and the most that it has had. It needs Linux.
func ResidentMiB(pid int) (now, peak float64, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, 0, err
	}
	found := residentSizes.FindStringSubmatch(string(status))
	if found == nil {
		return 0, 0, os.ErrProcessDone
	}
	peak, _ = strconv.ParseFloat(found[1], 64) // The pattern matches only digits.
	now, _ = strconv.ParseFloat(found[2], 64)
	return now / 1024, peak / 1024, nil
}
