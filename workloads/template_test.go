package workloads

import (
	"testing"
	"time"
)

func TestTemplateMakesAReadingsMessage(t *testing.T) {
	body, now := []byte(`{"sensor":7,"room":"A \"1\"","heat":null}`), time.UnixMilli(1_800_000_000_040)
	for text, want := range map[string]string{
		"":                                  `{"sensor":7,"room":"A \"1\"","heat":null,"sent_at":1800000000040}`,
		"${sensor};${room};${heat};${now}":  `7;A "1";null;1800000000040`,
		`{"id":${sensor},"t":"${now_iso}"}`: `{"id":7,"t":"2027-01-15T08:00:00.040Z"}`,
		"$5 {ping}":                         "$5 {ping}",
	} {
		template, err := ParseTemplate(text)
		if got := string(template.Message(body, now)); err != nil || got != want {
			t.Errorf("%s: got %s (%v), want %s", text, got, err, want)
		}
	}
	if _, err := ParseTemplate("${sensor"); err == nil {
		t.Error("an open field was accepted")
	}
}
