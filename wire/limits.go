package wire

// Limits in bytes, unless noted. Each is checked by the side that receives.
const (
	// MaxFrame holds the largest prompt with its images in base64.
	MaxFrame = 40 << 20
	// MaxPrompt is the most that both Claude Code and Codex take.
	MaxPrompt = 1 << 20
	// MaxImage is above what a phone's camera or a 5K screenshot makes.
	MaxImage = 10 << 20
	// MaxImages bounds the images of one prompt together.
	MaxImages = 24 << 20
	// MaxQueue counts the prompts that may wait in one session.
	MaxQueue = 100
	// MaxPatch bounds a diff, which must fit in a frame.
	MaxPatch = 24 << 20
	// MaxKeys bounds what one call types into a terminal.
	MaxKeys = 1 << 20
	// MaxID bounds a command id.
	MaxID = 200
	// MaxName bounds a session's name.
	MaxName = 64
	// MaxTitle bounds a tab's title.
	MaxTitle = 256
	// DefaultJournal caps a session's events unless its launch says otherwise. A million of them take about a twentieth of it.
	DefaultJournal int64 = 4 << 30

	// maxItems bounds the list items and the events of one frame. Two bytes of JSON can be hundreds once decoded.
	maxItems = 250_000
	// maxHello bounds a greeting, whose texts are kept and repeated.
	maxHello = 64 << 10
	// maxAnswer bounds the text of an answer to a request, which goes into one event.
	maxAnswer = 1 << 20
	// maxOption bounds the name of a model or an effort.
	maxOption = 256
	// maxImageCount bounds the images of one prompt, whose names go into one event.
	maxImageCount = 100

	// eagerPayload is the most that a reader allocates before the payload has arrived.
	eagerPayload = 1 << 20
)
