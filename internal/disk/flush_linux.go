package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// Flush makes all that was written to the file system of path survive a power cut. It is for
// files that another program wrote, as git does in a checkout, and that are too many to sync one by one.
func Flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(file.Fd())))
}
