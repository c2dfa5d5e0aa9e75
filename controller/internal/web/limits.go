package web

import "time"

const (
	// maxLoginBody holds a code, or a whole pasted link.
	maxLoginBody = 4 << 10
	// maxGuestBody bounds a request of a browser without control. An answer is the largest that it sends.
	maxGuestBody = 1 << 20
	// maxBody holds the largest prompt with its images in base64.
	maxBody = 48 << 20
	// maxHeaders leaves room for the cookies that servers on the host's other ports have set.
	maxHeaders = 256 << 10

	// maxFailedLogins is how many wrong codes are logged and explained in each loginWindow.
	maxFailedLogins = 10
	loginWindow     = time.Minute

	// headerTimeout bounds a request's headers, and the body of one that is not logged in.
	headerTimeout = 15 * time.Second
	// bodyTimeout lets the largest photos cross a slow link.
	bodyTimeout = 10 * time.Minute
	// writeTimeout ends a response whose browser has stopped reading, as a sleeping phone does.
	writeTimeout = time.Minute
	// idleTimeout closes a connection that has no request.
	idleTimeout = 5 * time.Minute
	// cookieLifetime is the longest that browsers allow.
	cookieLifetime = 400 * 24 * time.Hour
	// certificateCheck is how often the certificate's files are read again.
	certificateCheck = time.Second
)
