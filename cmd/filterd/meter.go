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

	done, total, logged int64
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
	if m.done, m.total = done, total; total > 0 && !time.Now().Before(m.next) {
		m.print()
	}
}

func (m *meter) print() {
	format, pause := "%s\n", 5*time.Second
	if m.isTerminal {
		format, pause, m.isShown = "\r%s", 100*time.Millisecond, true
	}
	fmt.Fprintf(m.out, format, fmt.Sprintf("reading: %d of %d entries (%d%%)", m.done, m.total, 100*m.done/m.total))
	m.next, m.logged = time.Now().Add(pause), m.done
}

// end leaves nothing on a terminal, and in a log how far it got. Call it after the last show.
func (m *meter) end() {
	if m.clear(); !m.isTerminal && m.done > m.logged {
		m.print()
	}
}

func (m *meter) clear() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.isShown {
		fmt.Fprint(m.out, "\r\x1b[K")
		m.isShown = false
	}
}
