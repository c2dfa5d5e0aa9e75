// Package attachment reads the images that travel with a prompt, from files
// and from the clipboard of the user's own machine.
package attachment

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Load reads a PNG, JPEG, GIF or WebP image, known by its content. It fails
// with wire.CodeTooLarge past wire.MaxImage, and else with wire.CodeBadImage.
func Load(path string) (wire.Image, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return wire.Image{}, unreadable(path, err)
	case info.IsDir():
		return wire.Image{}, wire.Errorf(wire.CodeBadImage, "%s is a folder; name an image file", path)
	case info.Size() > wire.MaxImage:
		return wire.Image{}, tooLarge(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return wire.Image{}, unreadable(path, err)
	}
	defer file.Close()
	return Read(path, file)
}

// Read is Load for an image that is no file. It is bounded itself, since a pipe has no size to ask for.
func Read(path string, r io.Reader) (wire.Image, error) {
	data, err := io.ReadAll(io.LimitReader(r, wire.MaxImage+1))
	if err != nil {
		return wire.Image{}, unreadable(path, err)
	}
	if len(data) > wire.MaxImage {
		return wire.Image{}, tooLarge(path)
	}
	mediaType := mediaTypeOf(data)
	if mediaType == "" {
		return wire.Image{}, wire.Errorf(wire.CodeBadImage, "%s is not a PNG, JPEG, GIF or WebP image; convert it to one of these", path)
	}
	return wire.Image{Name: filepath.Base(path), MediaType: mediaType, Data: data}, nil
}

// mediaTypeOf spares every command the start-up time of net/http's sniffer.
func mediaTypeOf(data []byte) string {
	has := func(at int, magic string) bool { return len(data) >= at && bytes.HasPrefix(data[at:], []byte(magic)) }
	switch {
	case has(0, "\x89PNG\r\n\x1a\n"):
		return "image/png"
	case has(0, "\xff\xd8\xff"):
		return "image/jpeg"
	case has(0, "GIF87a"), has(0, "GIF89a"):
		return "image/gif"
	case has(0, "RIFF") && has(8, "WEBP"):
		return "image/webp"
	}
	return ""
}

func unreadable(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return wire.Errorf(wire.CodeBadImage, "read the image %s: %v; name a file on this machine", path, err)
}

func tooLarge(path string) error {
	return wire.Errorf(wire.CodeTooLarge, "the image %s is over the limit of %d MiB; scale it down", path, wire.MaxImage>>20)
}
