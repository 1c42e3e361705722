package harness

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const (
	startTimeout = 3 * time.Minute
	logTailBytes = 4000
)

type process struct {
	command *exec.Cmd
	log     string
	ended   context.Context
}

func launch(folder, logName, program string, args ...string) (*process, error) {
	log, err := os.OpenFile(filepath.Join(folder, logName), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command := exec.Command(program, args...)
	command.Dir, command.Stdout, command.Stderr, command.SysProcAttr = folder, log, log, childAttributes()
	if err := command.Start(); err != nil {
		return nil, err
	}
	ended, end := context.WithCancelCause(context.Background())
	go func() {
		_ = command.Wait() // ProcessState holds the outcome
		end(fmt.Errorf("%s ended: %v", filepath.Base(program), command.ProcessState))
	}()
	return &process{command, log.Name(), ended}, nil
}

func (p *process) awaitReady(ctx context.Context, isReady func() error) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer context.AfterFunc(p.ended, func() { giveUp(context.Cause(p.ended)) })()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := Until(ctx, isReady); err != nil {
		log := readLog(p.log)
		return fmt.Errorf("%w\nits log ends:\n%s", err, log[max(0, len(log)-logTailBytes):])
	}
	return nil
}

func (p *process) awaitListening(ctx context.Context, network, address string) error {
	return p.awaitReady(ctx, func() error {
		connection, err := net.Dial(network, address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

func (p *process) stop(ctx context.Context, signal syscall.Signal) error {
	if err := p.command.Process.Signal(signal); err != nil {
		return err
	}
	select {
	case <-p.ended.Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// kill does nothing to a process that never started or has ended.
func (p *process) kill() {
	if p != nil {
		_ = p.command.Process.Kill()
		<-p.ended.Done()
	}
}

func readLog(path string) string {
	log, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return string(log)
}
