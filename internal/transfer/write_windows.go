package transfer

import (
	"io/fs"
	"os"
	"syscall"
)

// needsSameInode reports whether the file has other names, which a new file would lose.
func needsSameInode(file *os.File, _ fs.FileInfo) bool {
	var info syscall.ByHandleFileInformation
	return syscall.GetFileInformationByHandle(syscall.Handle(file.Fd()), &info) == nil && info.NumberOfLinks > 1
}

// copyGroupAndMode has nothing to do: a new file takes its folder's access list.
func copyGroupAndMode(*os.File, fs.FileInfo) error { return nil }
