package cli

import (
	"fmt"
	"strings"

	"rsc.io/qr"
)

// quietZone is the margin, in modules, that a scanner needs around a QR code.
const quietZone = 4

// printQR prints a QR code, black on white whatever the terminal's colours. It prints nothing for a text that is too long.
func printQR(text string) {
	for _, line := range qrLines(text) {
		fmt.Fprintf(stdout, "\x1b[38;5;16;48;5;231m%s\x1b[m\n", line)
	}
}

// qrLines draws two rows of modules in each line, so that they come out square.
func qrLines(text string) (lines []string) {
	code, err := qr.Encode(text, qr.L)
	if err != nil {
		return nil
	}
	for y := -quietZone; y < code.Size+quietZone; y += 2 {
		var line strings.Builder
		for x := -quietZone; x < code.Size+quietZone; x++ {
			switch top, bottom := code.Black(x, y), code.Black(x, y+1); {
			case top && bottom:
				line.WriteRune('█')
			case top:
				line.WriteRune('▀')
			case bottom:
				line.WriteRune('▄')
			default:
				line.WriteRune(' ')
			}
		}
		lines = append(lines, line.String())
	}
	return lines
}
