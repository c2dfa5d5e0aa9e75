//go:build unix

package browser

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// Keys for Press.
const (
	Enter  = "\uE007"
	Escape = "\uE00C"
)

// Device is a screen.
type Device struct {
	Width, Height int
	Touch, Dark   bool
}

// The narrowest phone that the page is made for, and a laptop.
var (
	Phone   = Device{Width: 360, Height: 740, Touch: true}
	Desktop = Device{Width: 1280, Height: 800}
)

// InDark is the device with a dark theme.
func (d Device) InDark() Device {
	d.Dark = true
	return d
}

// DevTools sends Chromium a command of its own protocol.
func (b *Browser) DevTools(command string, parameters map[string]any) error {
	return b.devTools(command, parameters, nil)
}

func (b *Browser) devTools(command string, parameters object, result any) error {
	return b.post("/goog/cdp/execute", object{"cmd": command, "params": parameters}, result)
}

// InServiceWorker waits until Chromium runs a service worker, and has that begin a script.
func (b *Browser) InServiceWorker(script string) error {
	var worker string
	if err := retry(func() error {
		var found struct {
			TargetInfos []struct{ TargetID, Type string }
		}
		err := b.devTools("Target.getTargets", object{}, &found)
		for _, target := range found.TargetInfos {
			if target.Type == "service_worker" {
				worker = target.TargetID
				return nil
			}
		}
		return cmp.Or(err, errors.New("no service worker is running"))
	}); err != nil {
		return err
	}
	var attached struct{ SessionID string }
	if err := b.devTools("Target.attachToTarget", object{"targetId": worker}, &attached); err != nil {
		return err
	}
	message, err := json.Marshal(object{"id": 1, "method": "Runtime.evaluate", "params": object{"expression": script}})
	if err != nil {
		return err
	}
	return b.DevTools("Target.sendMessageToTarget", object{"sessionId": attached.SessionID, "message": string(message)})
}

// Emulate makes Chromium a device, which asks for no animations.
func (b *Browser) Emulate(d Device) error {
	scheme := map[bool]string{false: "light", true: "dark"}[d.Dark]
	return errors.Join(
		b.DevTools("Emulation.setDeviceMetricsOverride", object{"width": d.Width, "height": d.Height, "deviceScaleFactor": 1, "mobile": d.Touch}),
		b.DevTools("Emulation.setTouchEmulationEnabled", object{"enabled": d.Touch}),
		b.DevTools("Emulation.setEmulatedMedia", object{"features": []object{
			{"name": "prefers-color-scheme", "value": scheme}, {"name": "prefers-reduced-motion", "value": "reduce"},
		}}),
	)
}

// Open goes to an address, and returns once its document has loaded.
func (b *Browser) Open(url string) error { return b.post("/url", object{"url": url}, nil) }

// NewTab opens an empty tab, which hides the one before, and goes on in it.
func (b *Browser) NewTab() error {
	var tab struct{ Handle string }
	if err := b.post("/window/new", object{"type": "tab"}, &tab); err != nil {
		return err
	}
	return b.post("/window", object{"handle": tab.Handle}, nil)
}

// Reload is the browser's own button.
func (b *Browser) Reload() error { return b.post("/refresh", object{}, nil) }

// Eval runs the body of a function in the page, and decodes what that returns or resolves to. result may be nil.
func (b *Browser) Eval(result any, body string, args ...any) error {
	return b.post("/execute/sync", object{"script": body, "args": append([]any{}, args...)}, result)
}

// Await waits until an expression is true, also across navigations.
func (b *Browser) Await(expression string, args ...any) error {
	const poll = `const test = () => %s, end = Date.now() + 2000;
		return new Promise(function again(resolve) { test() || Date.now() > end ? resolve(!!test()) : setTimeout(again, 25, resolve) })`
	return retry(func() error {
		var holds bool
		if err := b.Eval(&holds, fmt.Sprintf(poll, expression), args...); err != nil || holds {
			return err
		}
		var text string
		_ = b.Eval(&text, "return location.href + '\\n' + document.body.innerText")
		return fmt.Errorf("gave up waiting for %s with %q, at %s", expression, args, text)
	})
}

// find is the first visible element that the selector arguments[0] matches, and that has the text arguments[1].
const find = `[...document.querySelectorAll(arguments[0])].find((e) => e.checkVisibility() && e.textContent.includes(arguments[1]))`

// See waits until an element that a selector matches is visible and has a text, which may be empty.
func (b *Browser) See(selector, text string) error { return b.Await(find, selector, text) }

// Gone waits until See would not return.
func (b *Browser) Gone(selector, text string) error { return b.Await("!"+find, selector, text) }

// Point is a place in the window.
type Point struct{ X, Y int }

// Locate is See for an element that can take a tap: it is in view, uncovered, and the page no longer holds taps back from it.
func (b *Browser) Locate(selector, text string) (at Point, err error) {
	const ready = `((e) => {
		if (!e || e.closest("[data-settling], [aria-busy]")) return false;
		e.scrollIntoView({block: "nearest", inline: "nearest"});
		window.missed = true;
		e.addEventListener("click", () => (window.missed = false), {once: true});
		const box = e.getBoundingClientRect();
		window.located = {x: Math.round(box.x + box.width / 2), y: Math.round(box.y + box.height / 2)};
		return e.contains(document.elementFromPoint(located.x, located.y));
	})(` + find + `)`
	if err := b.Await(ready, selector, text); err != nil {
		return at, err
	}
	err = b.Eval(&at, "return window.located")
	return at, err
}

// Tap presses an element, as Locate finds it. Like a person, it taps again if the element has moved away meanwhile.
func (b *Browser) Tap(selector, text string) error {
	for range maxTaps {
		at, err := b.Locate(selector, text)
		if err != nil {
			return err
		}
		var missed bool
		if err := errors.Join(b.Down(at), b.Up(), b.Eval(&missed, "return !!window.missed")); err != nil || !missed {
			return err
		}
	}
	return fmt.Errorf("%s with %q takes no tap", selector, text)
}

const maxTaps = 3

// Down puts the pointer down at a place, whatever is there.
func (b *Browser) Down(at Point) error {
	return b.act("pointer", object{"type": "pointerMove", "x": at.X, "y": at.Y, "duration": 0}, object{"type": "pointerDown", "button": 0})
}

// Up lifts the pointer.
func (b *Browser) Up() error { return b.act("pointer", object{"type": "pointerUp", "button": 0}) }

// Press types keys into whatever has the focus.
func (b *Browser) Press(keys string) error {
	var actions []object
	for _, key := range keys {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	return b.act("key", actions...)
}

func (b *Browser) act(source string, actions ...object) error {
	return b.post("/actions", object{"actions": []object{{"type": source, "id": source, "actions": actions}}}, nil)
}

// Type types into a field. For a field that takes files, the text is a file's path.
func (b *Browser) Type(selector, text string) error {
	if err := b.See(selector, ""); err != nil {
		return err
	}
	var element struct {
		ID string `json:"element-6066-11e4-a52e-4f735466cecf"`
	}
	if err := b.Eval(&element, "return "+find, selector, ""); err != nil {
		return err
	}
	return b.post("/element/"+element.ID+"/value", object{"text": text}, nil)
}

// Picture returns the window as a PNG.
func (b *Browser) Picture() (png []byte, err error) {
	err = b.call(http.MethodGet, "/screenshot", nil, &png)
	return png, err
}

// LogEntry is an error in Chromium's console. Source is "network", "javascript", "security" or another.
type LogEntry struct{ Source, Message string }

// Errors returns what Chromium has logged since the last call.
func (b *Browser) Errors() (entries []LogEntry, err error) {
	err = b.post("/se/log", object{"type": "browser"}, &entries)
	return entries, err
}
