package harness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// ErrNoProgram means that this machine lacks a program that routes or alert rules are tested with.
var ErrNoProgram = errors.New(`"make targets" fetches it`)

// Program is a process beside the broker: a route, or a route's target.
type Program struct {
	Address string // the loopback HOST:PORT of a server
	process *process
}

// Launch starts a program in a folder, where its output goes to program.log. env is added to the environment.
func Launch(folder string, env []string, program string, args ...string) (*Program, error) {
	p, err := launch(folder, "program.log", "env", append(append(env, program), args...)...)
	return &Program{process: p}, err
}

// Log returns all that has been written in the program's folder, by earlier programs too.
func (p *Program) Log() string { return readLog(p.process.log) }

// Await tries a condition until it holds, and fails if the program ends first.
func (p *Program) Await(ctx context.Context, condition func() error) error {
	return p.process.awaitReady(ctx, condition)
}

// Signal sends a signal.
func (p *Program) Signal(signal syscall.Signal) error {
	return p.process.command.Process.Signal(signal)
}

// Terminate sends SIGTERM, and requires an exit with 0.
func (p *Program) Terminate(ctx context.Context) error {
	if err := p.process.stop(ctx, syscall.SIGTERM); err != nil {
		return err
	}
	if !p.process.command.ProcessState.Success() {
		return context.Cause(p.process.ended)
	}
	return nil
}

// Kill does nothing to a program that has ended.
func (p *Program) Kill() { p.process.kill() }

// StartMosquitto serves MQTT with some more lines of configuration. address may be empty, or that of one that has ended.
func StartMosquitto(ctx context.Context, folder, address string, settings ...string) (*Program, error) {
	return serve(ctx, folder, address, []string{"mosquitto"}, func(address string) (string, []string) {
		host, port, _ := net.SplitHostPort(address)
		user := "" // as root it would become another user, who cannot read the folder
		if os.Geteuid() == 0 {
			user = "user root\n"
		}
		return fmt.Sprintf("%slistener %s %s\nallow_anonymous true\n%s\n", user, port, host, strings.Join(settings, "\n")), []string{"-c", "server.conf"}
	})
}

// StartAlertmanager serves its API, with no cluster and no receiver.
func StartAlertmanager(ctx context.Context, folder string) (*Program, error) {
	return serve(ctx, folder, "", []string{"alertmanager", "prometheus-alertmanager"}, func(address string) (string, []string) {
		return "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n",
			[]string{"--config.file=server.conf", "--storage.path=data", "--cluster.listen-address=", "--web.listen-address=" + address}
	})
}

func serve(ctx context.Context, folder, address string, names []string, configure func(address string) (string, []string)) (*Program, error) {
	program, env, err := FindProgram(names...)
	if err != nil {
		return nil, err
	}
	if address == "" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		address = listener.Addr().String()
		listener.Close()
	}
	configuration, args := configure(address)
	if err := os.WriteFile(filepath.Join(folder, "server.conf"), []byte(configuration), 0o600); err != nil {
		return nil, err
	}
	p, err := Launch(folder, env, program, args...)
	if err != nil {
		return nil, err
	}
	if p.Address, err = address, p.process.awaitListening(ctx, "tcp", address); err != nil {
		p.Kill()
		return nil, err
	}
	return p, nil
}

// FindProgram looks where integration/targets.sh does, and in what that has unpacked.
func FindProgram(names ...string) (program string, env []string, err error) {
	root, err := findCheckout()
	if err != nil {
		return "", nil, err
	}
	unpacked := filepath.Join(root, "build/targets")
	libraries, _ := filepath.Glob(filepath.Join(unpacked, "usr/lib/*-linux-*")) // the pattern is sound
	for _, folder := range []string{"", "/usr/sbin", unpacked + "/usr/sbin", unpacked + "/usr/bin"} {
		for _, name := range names {
			if program, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
				return program, []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":")}, nil
			}
		}
	}
	return "", nil, fmt.Errorf("%s is missing; %w", names[0], ErrNoProgram)
}
