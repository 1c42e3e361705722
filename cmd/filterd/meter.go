package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

// meter shows progress: on a terminal in one line that it rewrites, and in a log now and then. It is safe for concurrent use.
type meter struct {
	out        io.Writer
	isTerminal bool

	mutex   sync.Mutex
	next    time.Time
	isShown bool
}

func isTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	if !isFile {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

func newMeter(out io.Writer) *meter { return &meter{out: out, isTerminal: isTerminal(out)} }

func (m *meter) show(done, total int64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	now := time.Now()
	if now.Before(m.next) || total == 0 {
		return
	}
	format, pause := "%s\n", 5*time.Second
	if m.isTerminal {
		format, pause, m.isShown = "\r%s", 100*time.Millisecond, true
	}
	fmt.Fprintf(m.out, format, fmt.Sprintf("reading: %d of %d entries (%d%%)", done, total, 100*done/total))
	m.next = now.Add(pause)
}

func (m *meter) clear() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.isShown {
		fmt.Fprint(m.out, "\r\x1b[K")
		m.isShown = false
	}
}
