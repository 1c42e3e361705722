package harness

import (
	"context"
	"net"
	"path/filepath"
	"syscall"
)

func (c *Cluster) socket() string { return filepath.Join(c.folder, "filterd.sock") }

// DaemonAddress returns the daemon's address as broker.conf spells it.
func (c *Cluster) DaemonAddress() string { return "unix://" + c.socket() }

// StartDaemon starts bin/filterd, and returns when it accepts connections.
func (c *Cluster) StartDaemon(ctx context.Context) (err error) {
	if c.daemon, err = launch(c.folder, "daemon.log", filepath.Join(c.Root, "bin/filterd"), "serve", "--listen", c.DaemonAddress()); err != nil {
		return err
	}
	return c.daemon.awaitReady(ctx, func() error {
		connection, err := net.Dial("unix", c.socket())
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

// StopDaemon sends a signal that ends the daemon, and waits until it has ended.
func (c *Cluster) StopDaemon(ctx context.Context, signal syscall.Signal) error {
	return c.daemon.stop(ctx, signal)
}

// SignalDaemon sends a signal such as SIGSTOP or SIGCONT.
func (c *Cluster) SignalDaemon(signal syscall.Signal) error {
	return c.daemon.command.Process.Signal(signal)
}
