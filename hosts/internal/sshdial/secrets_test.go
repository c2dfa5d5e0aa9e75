package sshdial

import "testing"

func TestOneTimeCodesAreNeverRemembered(t *testing.T) {
	for prompt, reused := range map[string]bool{
		"Password: ": true, "dev@codebox's password: ": true, "(dev@codebox) Password: ": true,
		"Enter passphrase for key '/code/key': ": true,
		"Verification code: ":                    false, "One-time password (OATH) for `dev': ": false,
		"Password & verification code: ": false, "New password: ": false, "Enter PIN for ED25519-SK key: ": false,
	} {
		asked, scope := 0, t.TempDir()
		for range 2 {
			s := secrets{scope: scope}
			_, _ = s.answer(prompt, func() (string, error) { asked++; return "123456", nil })
			s.remember()
		}
		if (asked == 1) != reused {
			t.Errorf("%q was asked %d times in two logins", prompt, asked)
		}
	}
}
