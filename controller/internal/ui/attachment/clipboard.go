package attachment

import (
	"bytes"
	"context"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// clipboardTimeout bounds the wait for the program that owns the clipboard.
const clipboardTimeout = 5 * time.Second

// Clipboard reads the image on this machine's clipboard. It fails as Load does.
func Clipboard(ctx context.Context) (wire.Image, error) {
	ctx, cancel := context.WithTimeout(ctx, clipboardTimeout)
	defer cancel()
	argv := clipboardCommand()
	if _, err := spawn.LookPath(argv[0]); err != nil {
		return wire.Image{}, wire.Errorf(wire.CodeBadImage, "reading the clipboard needs %s; install it, or paste the image's path", argv[0])
	}
	out, err := spawn.Command(ctx, argv[0], argv[1:]...).Output()
	data := clipboardData(out)
	mediaType := mediaTypeOf(data)
	if err != nil || mediaType == "" {
		return wire.Image{}, wire.Errorf(wire.CodeBadImage, "%s finds no image on the clipboard; copy one, or paste its path", argv[0])
	}
	return Read("clipboard."+strings.TrimPrefix(mediaType, "image/"), bytes.NewReader(data))
}
