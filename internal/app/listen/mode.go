package listen

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
)

const (
	ownerOnly = 0o600
	withGroup = 0o660
	anyone    = 0o666
)

// SocketMode is a flag that holds a Unix socket's permissions. Zero stands for 0600.
type SocketMode fs.FileMode

// Set takes the modes that mean something for a socket, in octal.
func (m *SocketMode) Set(text string) error {
	mode, _ := strconv.ParseUint(text, 8, 32)
	if mode != ownerOnly && mode != withGroup && mode != anyone {
		return errors.New("not 0600, 0660 or 0666")
	}
	*m = SocketMode(mode)
	return nil
}

func (m SocketMode) String() string { return fmt.Sprintf("%#o", m.ofSocket()) }

// Type names the value in the help text.
func (SocketMode) Type() string { return "MODE" }

func (m SocketMode) ofSocket() fs.FileMode { return fs.FileMode(m) | ownerOnly }

// ofFolder lets those who may connect pass through, and none but the owner replace the socket.
func (m SocketMode) ofFolder() fs.FileMode { return 0o700 | m.ofSocket()&0o022>>1 }
