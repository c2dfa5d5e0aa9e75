package pipe

import (
	"errors"
	"sync"

	"github.com/pkg/sftp"
	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
)

// WritePieces fills and closes a file. It does not leave that to the library, so that progress counts what the host has acknowledged.
func WritePieces(a *attempt.Attempt, file *sftp.File, content []byte) error {
	var (
		mu   sync.Mutex
		sent int
	)
	group, failed := errgroup.WithContext(a.Ctx)
	group.SetLimit(uploadWindow)
	for offset := 0; offset < len(content) && failed.Err() == nil; offset += attempt.UploadPiece {
		group.Go(func() error {
			n, err := file.WriteAt(content[offset:min(offset+attempt.UploadPiece, len(content))], int64(offset))
			mu.Lock()
			defer mu.Unlock()
			sent += n
			a.Uploaded(sent, len(content))
			return err
		})
	}
	return errors.Join(group.Wait(), file.Close(), a.Ctx.Err())
}
