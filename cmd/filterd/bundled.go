package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// orphanGrace is how long a daemon whose broker has gone may take to stop.
const orphanGrace = 5 * time.Second

// addBundledFlag gives serve the hidden flag with which the plugin starts it. The plugin holds the
// other end of standard input, which the kernel closes however the broker ends.
func addBundledFlag(serve *cobra.Command) {
	bundled := serve.Flags().Bool("bundled", false, "stop when standard input closes, and remove the socket's folder if it is empty")
	serve.Flags().Lookup("bundled").Hidden = true
	run := serve.RunE
	serve.RunE = func(command *cobra.Command, args []string) error {
		if !*bundled {
			return run(command, args)
		}
		signal.Ignore(syscall.SIGPIPE) // the log's reader goes with the broker
		if socket, isUnix := strings.CutPrefix(command.Flag("listen").Value.String(), "unix://"); isUnix {
			defer os.Remove(filepath.Dir(socket)) //nolint:errcheck // the plugin removes what is left when it next starts
		}
		ctx, stop := context.WithCancel(command.Context())
		defer stop()
		go func() {
			_, _ = io.Copy(io.Discard, command.InOrStdin()) // an error is an end too
			stop()
			time.Sleep(orphanGrace)
			os.Exit(exitFailure)
		}()
		command.SetContext(ctx)
		return run(command, args)
	}
}
