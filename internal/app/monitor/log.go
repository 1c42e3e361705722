package monitor

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
)

var levels = map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}

// NewLog takes the values of --log-format and --log-level.
func NewLog(out io.Writer, format, level string) (*slog.Logger, error) {
	least, known := levels[strings.ToLower(level)]
	if !known {
		return nil, fmt.Errorf("--log-level is %.40q, not debug, info, warn or error", level)
	}
	options := &slog.HandlerOptions{Level: least}
	switch strings.ToLower(format) {
	case "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	}
	return nil, fmt.Errorf("--log-format is %.40q, not text or json", format)
}
