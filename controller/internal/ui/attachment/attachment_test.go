package attachment

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

const png = "\x89PNG\r\n\x1a\nrest"

func file(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLoadGoesByContent(t *testing.T) {
	for content, want := range map[string]string{png: "image/png", "\xff\xd8\xff\xe0": "image/jpeg", "GIF89a": "image/gif", "RIFF1234WEBPVP8": "image/webp"} {
		image, err := Load(file(t, "shot.txt", content))
		if err != nil || image.MediaType != want || image.Name != "shot.txt" || string(image.Data) != content {
			t.Errorf("%s: got %+v, %v", want, image, err)
		}
	}
}

func TestLoadRefuses(t *testing.T) {
	huge := file(t, "huge.png", png)
	if err := os.Truncate(huge, 1<<36); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]wire.Code{
		filepath.Join(t.TempDir(), "missing.png"): wire.CodeBadImage,
		t.TempDir():                          wire.CodeBadImage,
		file(t, "empty.png", ""):             wire.CodeBadImage,
		file(t, "sound.png", "RIFF1234WAVE"): wire.CodeBadImage,
		huge:                                 wire.CodeTooLarge,
	} {
		if _, err := Load(path); wire.CodeOf(err) != want || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %s", path, err, want)
		}
	}
}

func TestDropped(t *testing.T) {
	a, b := file(t, "écran 1.PNG", png), file(t, "b.jpg", png)
	for text, want := range map[string][]string{
		a + "\n":       {a},
		"'" + a + "' ": {a},
		strings.ReplaceAll(a, " ", `\ `) + " " + b:    {a, b},
		"file://" + strings.ReplaceAll(a, " ", "%20"): {a},
		"look at " + b:       nil,
		b + ".missing.png":   nil,
		file(t, "a.go", png): nil,
		"":                   nil,
	} {
		if got := Dropped(text); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestDroppedNameMayHoldAnySpace(t *testing.T) {
	for _, space := range []string{"\u202f", "\u00a0", "\u2009", "\u3000", "\u2028"} {
		shot := file(t, "Screenshot at 9.41.07"+space+"AM.png", png)
		escaped := strings.ReplaceAll(shot, " ", `\ `)
		if got := Dropped(escaped + " '" + shot + "' " + escaped + " "); !slices.Equal(got, []string{shot, shot, shot}) {
			t.Errorf("%q: got %q", space, got)
		}
	}
}
