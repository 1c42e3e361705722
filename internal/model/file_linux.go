package model

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// readFlags keep a pipe that has taken a file's place from blocking.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

// identityOf gives what shows a change that keeps the size and restores the time.
func identityOf(info fs.FileInfo) (inode uint64, changed time.Time) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, time.Unix(stat.Ctim.Unix())
}

// isOpenForWriting asks for a read lease, which Linux refuses while anybody has the file open to write.
// It can tell only of our own user's files. Network file systems refuse leases for other reasons.
func isOpenForWriting(file *os.File) bool {
	const ext4, xfs, btrfs, tmpfs, overlay = 0xef53, 0x58465342, 0x9123683e, 0x01021994, 0x794c7630
	var system syscall.Statfs_t
	if syscall.Fstatfs(int(file.Fd()), &system) != nil {
		return false
	}
	switch uint32(system.Type) {
	case ext4, xfs, btrfs, tmpfs, overlay:
		_, _, errno := syscall.Syscall(syscall.SYS_FCNTL, file.Fd(), syscall.F_SETLEASE, syscall.F_RDLCK)
		if errno == 0 {
			_, _, _ = syscall.Syscall(syscall.SYS_FCNTL, file.Fd(), syscall.F_SETLEASE, syscall.F_UNLCK) // closing ends it too
		}
		return errors.Is(errno, syscall.EAGAIN)
	}
	return false
}
