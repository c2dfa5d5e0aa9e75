package serve

import (
	"encoding/xml"
	"slices"
	"testing"
)

func TestLaunchdDoesNotThrottleTheService(t *testing.T) {
	var job struct {
		Dict struct {
			Elements []string `xml:",any"`
		} `xml:"dict"`
	}
	if err := xml.Unmarshal([]byte(launchdJob("label", "log", []string{"a&b"}, []string{"A=<"})), &job); err != nil {
		t.Fatal(err)
	}
	if at := slices.Index(job.Dict.Elements, "ProcessType"); at < 0 || job.Dict.Elements[at+1] != "Interactive" {
		t.Errorf("the job has %q", job.Dict.Elements)
	}
}
