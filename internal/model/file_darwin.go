package model

import (
	"io/fs"
	"os"
	"syscall"
	"time"
)

const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

func identityOf(info fs.FileInfo) (inode uint64, changed time.Time) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, time.Unix(stat.Ctimespec.Unix())
}

func isOpenForWriting(*os.File) bool { return false }
