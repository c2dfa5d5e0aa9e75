package layout

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedCode   = regexp.MustCompile("(?ms)^```.*?^```")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)$`)
	commentLine  = regexp.MustCompile(`(?m)^\s*//.*$`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
)

func prose(t *testing.T, page string) string {
	t.Helper()
	return fencedCode.ReplaceAllString(read(t, page), "")
}

// anchors names a page's headings as GitHub does.
func anchors(t *testing.T, page string) (names []string) {
	t.Helper()
	for _, found := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return names
}

func TestDocsHaveNoBrokenLinkOrUnlistedPage(t *testing.T) {
	files, _ := filepath.Glob("../../docs/*.md")
	if len(files) == 0 {
		t.Fatal("there are no pages in docs")
	}
	pages := []string{"README.md"}
	for _, file := range files {
		page := "docs/" + filepath.Base(file)
		if pages = append(pages, page); !strings.Contains(read(t, "README.md"), "]("+page+")") {
			t.Errorf("README.md does not list %s", page)
		}
	}
	for _, page := range pages {
		for _, link := range markdownLink.FindAllStringSubmatch(prose(t, page), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := os.Stat(filepath.Join("..", "..", target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, link[1])
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to %s, but that page has no such heading", page, link[1])
			}
		}
	}
}

// The first column of docs/troubleshooting.md quotes messages, so a user can search the page for one.
func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	var source strings.Builder
	for _, part := range []string{"agent", "controller", "hosts", "wire"} {
		err := filepath.WalkDir(filepath.Join("..", "..", part), func(file string, _ os.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
				return err
			}
			content, err := os.ReadFile(file)
			source.Write(commentLine.ReplaceAll(content, nil))
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	symptoms := regexp.MustCompile(`(?m)^\| [^|]+`).FindAllString(read(t, "docs/troubleshooting.md"), -1)
	quotes := regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(strings.Join(symptoms, "\n"), -1)
	if len(quotes) == 0 {
		t.Fatal("the page quotes no message")
	}
	for _, quote := range quotes {
		if !strings.Contains(source.String(), quote[1]) {
			t.Errorf("docs/troubleshooting.md quotes %q, which no message has", quote[1])
		}
	}
}
