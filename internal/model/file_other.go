//go:build !linux && !darwin

package model

import (
	"io/fs"
	"os"
	"time"
)

const readFlags = os.O_RDONLY

func identityOf(info fs.FileInfo) (inode uint64, changed time.Time) { return 0, info.ModTime() }

func isOpenForWriting(*os.File) bool { return false }
