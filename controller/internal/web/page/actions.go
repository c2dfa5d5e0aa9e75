package page

import (
	"errors"
	"mime/multipart"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/attachment"
	"orca-ctl.invalid/orca-ctl/wire"
)

// change is the form for an operation that needs only its session. The open screen shows the effect.
func change(operation ops.Change) handler {
	return func(v *view) error {
		_, err := operation(v.client, v.ctx, v.command())
		return err
	}
}

func sendPrompt(v *view) error {
	prompt, err := v.prompt()
	if err != nil {
		return err
	}
	prompt.Steer = v.field("steer") != ""
	prompt.HoldOnFailure = v.field("hold") != "" && !prompt.Steer
	result, err := v.client.Send(v.ctx, ops.Send{Command: v.command(), Prompt: prompt})
	if wire.CodeOf(err) == wire.CodeConflict && v.field("again") != "" {
		// The first try has arrived, and differs only in whether it steers or holds.
		return nil
	}
	return deliveryError(result, err)
}

// deliveryError is nil once the host has a prompt, since the chat shows what becomes of it. A rejected one stays a draft.
func deliveryError(result *ops.Result, err error) error {
	switch {
	case result == nil || result.Delivery == nil:
		return err
	case result.Delivery.State == wire.StateRejected:
		return wire.Errorf(wire.CodeUsage, "the prompt was not delivered: %s", result.Delivery.Reason)
	}
	return nil
}

// prompt reads a form's text and photos.
func (v *view) prompt() (wire.Prompt, error) {
	prompt := wire.Prompt{Text: v.field("text")}
	for _, upload := range v.request.MultipartForm.File["photo"] {
		image, err := readImage(upload)
		if err != nil {
			return prompt, err
		}
		prompt.Images = append(prompt.Images, image)
	}
	return prompt, nil
}

func readImage(upload *multipart.FileHeader) (wire.Image, error) {
	file, err := upload.Open()
	if err != nil {
		return wire.Image{}, err
	}
	defer file.Close()
	return attachment.Read(upload.Filename, file)
}

func changeQueue(v *view) error {
	prompt := v.field("prompt")
	if place, err := strconv.Atoi(v.field("place")); err == nil {
		_, err = v.client.MovePrompt(v.ctx, v.command(), prompt, place)
		return err
	}
	switch v.field("do") {
	case "withdraw":
		_, err := v.client.Withdraw(v.ctx, v.command(), prompt)
		return err
	case "resend":
		return deliveryError(v.client.Resend(v.ctx, v.command(), prompt))
	case "edit":
		return deliveryError(v.client.EditPrompt(v.ctx, v.command(), prompt, v.field("text")))
	}
	return wire.Errorf(wire.CodeUsage, "the form does not say what to do with the prompt; reload the page")
}

// promptEditor has the whole text of a waiting prompt, of which the session lists only the start.
func promptEditor(v *view) error {
	target := v.target()
	event, err := v.client.PromptEvent(v.ctx, target, v.field("prompt"))
	if err == nil {
		v.set(v.field("into"), "prompt-editor", entry{Item: event, Path: sessionPath(target.Host, target.Session)})
	}
	return err
}

func retryTurn(v *view) error { return deliveryError(v.client.Retry(v.ctx, v.command(), nil)) }

func resumeSession(v *view) error {
	_, err := v.client.Resume(v.ctx, ops.Resume{Session: v.target(), Launch: ops.Launch{ID: v.field("id")}})
	return err
}

func stopTask(v *view) error {
	_, err := v.client.StopTask(v.ctx, v.command(), v.field("task"))
	return err
}

func setPermissions(v *view) error {
	_, err := v.client.SetOptions(v.ctx, v.command(), wire.Options{Permissions: wire.Permissions(v.field("permissions"))})
	return err
}

// markSeen dismisses news, or notes how far a chat has been read.
func markSeen(v *view) (err error) {
	if read, _ := strconv.ParseUint(v.field("read"), 10, 64); read > 0 {
		_, err = v.client.MarkViewed(v.ctx, v.command(), read)
	} else {
		_, err = v.client.ChangeTab(v.ctx, v.command(), wire.TabChange{Seen: v.field("news")})
	}
	return err
}

// markAllSeen dismisses the news that was on screen, and none that has come since.
func markAllSeen(v *view) (failed error) {
	for i, row := range v.rows("host", "session", "news") {
		command := ops.Command{Session: api.Target{Host: row[0], Session: row[1]}, ID: v.field("id") + "-" + strconv.Itoa(i)}
		_, err := v.client.ChangeTab(v.ctx, command, wire.TabChange{Seen: row[2]})
		failed = errors.Join(failed, err)
	}
	return failed
}

// rows pairs up the values of fields that a form repeats.
func (v *view) rows(names ...string) (rows [][]string) {
	for i := 0; ; i++ {
		var row []string
		for _, name := range names {
			if i >= len(v.request.Form[name]) {
				return rows
			}
			row = append(row, strings.TrimSpace(v.request.Form[name][i]))
		}
		rows = append(rows, row)
	}
}
