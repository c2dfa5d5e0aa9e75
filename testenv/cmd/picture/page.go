//go:build unix

package main

import (
	"bytes"
	"errors"
	"image"
	"image/draw"
	"image/png"
	"os"

	"orca-ctl.invalid/orca-ctl/testenv/browser"
	"orca-ctl.invalid/orca-ctl/testenv/laptop"
)

const pictureHeight, pictureGap = 700, 20

// photographPage puts the inbox on a wide screen beside a chat on a phone.
func photographPage(user *laptop.Laptop, file string) error {
	page, err := user.ServePage()
	if err != nil {
		return err
	}
	defer page.Close()
	link, err := page.Link("--scope", "control")
	if err != nil {
		return err
	}
	b, err := browser.Chromium()
	if err != nil {
		return err
	}
	defer b.Close()

	wide := browser.Device{Width: 1180, Height: pictureHeight}
	phone := browser.Device{Width: browser.Phone.Width, Height: pictureHeight, Touch: true, Dark: true}
	canvas := image.NewNRGBA(image.Rect(0, 0, wide.Width+pictureGap+phone.Width, pictureHeight))
	paste := func(left int) error {
		if err := errors.Join(b.See(".card .diff", ""), b.Gone("[data-settling], .card .spinner", "")); err != nil {
			return err
		}
		encoded, err := b.Picture()
		if err != nil {
			return err
		}
		picture, err := png.Decode(bytes.NewReader(encoded))
		if err == nil {
			draw.Draw(canvas, picture.Bounds().Add(image.Pt(left, 0)), picture, image.Point{}, draw.Src)
		}
		return err
	}
	var out bytes.Buffer
	if err := errors.Join(
		b.Emulate(wide), b.Open(link), paste(0),
		b.Tap(".side a", "fix-login"), b.Emulate(phone), b.See("#log .tool", "Edit"), paste(wide.Width+pictureGap),
		(&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&out, canvas),
	); err != nil {
		return err
	}
	return os.WriteFile(file, out.Bytes(), 0o644)
}
