package providers

import (
	"encoding/base64"
	"fmt"
	"os"
	"time"
)

// A Login is how the providers authenticate to the scripted model API.
type Login string

// The logins. Neither holds a real credential.
const (
	APIKey       Login = "key"
	Subscription Login = "subscription"
)

// DefaultLogin is the login of a Home that names none, chosen by
// ORCA_TEST_LOGIN: key (the default) or subscription.
var DefaultLogin = Login(os.Getenv("ORCA_TEST_LOGIN"))

// Subscriber reports whether the providers are logged in with a subscription by default.
func Subscriber() bool { return DefaultLogin == Subscription }

func (l Login) check() error {
	if l != "" && l != APIKey && l != Subscription {
		return fmt.Errorf("ORCA_TEST_LOGIN is %q: set it to key or subscription", l)
	}
	return nil
}

func (l Login) vars(api string) []string {
	if l != Subscription {
		return []string{"ANTHROPIC_API_KEY=" + Key, "MOCK_KEY=" + Key}
	}
	return []string{
		"CLAUDE_CODE_OAUTH_TOKEN=" + Key,
		"CODEX_REFRESH_TOKEN_URL_OVERRIDE=" + api + "/oauth/token",
		// A subscriber's provider may call other services of its maker. The scripted
		// API is made the proxy for those, and refuses, so nothing leaves loopback.
		"HTTPS_PROXY=" + api,
		"NO_PROXY=127.0.0.1,localhost",
	}
}

// codexAuth is the auth.json that `codex login` leaves for a ChatGPT Plus
// account. Codex reads the token's claims and does not check its signature.
func codexAuth() string {
	const claims = `{"email":"user@example.com","exp":4102444800,"https://api.openai.com/auth":` +
		`{"chatgpt_plan_type":"plus","chatgpt_user_id":"dummy-user","chatgpt_account_id":"dummy-account"}}`
	part := func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }
	token := part(`{"alg":"none","typ":"JWT"}`) + "." + part(claims) + "." + part("unsigned")
	return fmt.Sprintf(`{"auth_mode":"chatgpt","last_refresh":%q,"tokens":{"id_token":%q,"access_token":%[2]q,"refresh_token":%q,"account_id":"dummy-account"}}`,
		time.Now().UTC().Format(time.RFC3339), token, Key)
}
