package composer

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"charm.land/bubbles/v2/key"
)

func TestNoEditingActionNeedsAlt(t *testing.T) {
	for field, value := range reflect.ValueOf(New().area.KeyMap).Fields() {
		keys := value.Interface().(key.Binding).Keys()
		if len(keys) > 0 && !slices.ContainsFunc(keys, func(k string) bool { return !strings.Contains(k, "alt+") }) {
			t.Errorf("%s has only %q", field.Name, keys)
		}
	}
}
