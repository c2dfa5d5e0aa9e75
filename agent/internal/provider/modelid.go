package provider

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"orca-ctl.invalid/orca-ctl/wire"
)

// ModelWarning is what to tell a user whose model is passed on unchecked. It is empty for a listed one.
func ModelWarning(name string, catalog wire.Catalog, model string) string {
	if _, spelling := findModel(catalog, model); spelling != "" || model == "" || !catalog.TakesModelIDs {
		return ""
	}
	return fmt.Sprintf("%s does not list the model %q on this host, so it is passed on unchecked; if it is wrong, turns will fail", name, model)
}

// modelID matches an ARN, a name with a vendor or a tag, and a name in a well-known family of models.
var modelID = regexp.MustCompile(`(?i)^(\w\S*[/:@]\S+|o\d\S*|(\w\S*[-._])?` +
	`(claude|gpt|codex|gemini|gemma|deepseek|qwen|glm|kimi|llama|mistral|codestral|devstral|grok|minimax)[-._\d]\S*)$`)

// isModelID reports whether an unlisted name looks like a model's full id, such as claude-sonnet-4-5-20250929, an ARN
// or qwen3:30b, and not like a typo of a listed name.
func isModelID(catalog wire.Catalog, name string) bool {
	letters, digits := splitName(name)
	if !modelID.MatchString(name) {
		return false
	}
	if strings.ContainsAny(name, "/:@") {
		return true // Another platform's spelling of a listed model, such as Vertex AI's, is no typo.
	}
	for _, model := range catalog.Models {
		for _, listed := range append([]string{model.Name}, model.Aliases...) {
			// Other digits make another version of a model, but an alias has no versions.
			listedLetters, listedDigits := splitName(listed)
			if (listedDigits == "" || listedDigits == digits) && withinOneEdit(listedLetters, letters) {
				return false
			}
		}
	}
	return true
}

// splitName returns the letters, in lower case, and the digits of a name without its suffix in brackets.
func splitName(name string) (letters, digits string) {
	name, _, _ = strings.Cut(strings.ToLower(name), "[")
	only := func(keep func(rune) bool) string {
		return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !keep(r) }), "")
	}
	return only(unicode.IsLetter), only(unicode.IsDigit)
}

// withinOneEdit reports whether a and b differ by at most one added, changed or swapped letter.
func withinOneEdit(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
