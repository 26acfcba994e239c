package webhook

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
)

// payload is the json format: the envelope that Standard Webhooks suggests, and a text for chat services.
type payload struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Text      string    `json:"text"`
	Data      data      `json:"data"`
}

type data struct {
	Link    string                    `json:"link"`
	Counts  map[domain.NoticeKind]int `json:"counts"`
	Notices []domain.Notice           `json:"notices"`
}

// slackMessage turns off markup, and the preview for which Slack would fetch the link.
type slackMessage struct {
	Text        string `json:"text"`
	Markdown    bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
}

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// render depends on nothing but the bulletin, so that every try has the same body.
func render(format domain.WebhookFormat, bulletin domain.WebhookBatch) (body []byte, header http.Header, err error) {
	text := summary(bulletin) + "\n" + bulletin.Link
	header = http.Header{"Content-Type": {"application/json"}}
	switch format {
	case domain.WebhookNtfy:
		return []byte(text), http.Header{"Content-Type": {"text/plain; charset=utf-8"}, "Title": {"Countersign"}, "Click": {bulletin.Link}}, nil
	case domain.WebhookSlack:
		body, err = json.Marshal(slackMessage{Text: slackEscaper.Replace(text)})
	default:
		kind := "countersign.notices"
		if bulletin.Size() == 0 {
			kind = "countersign.test"
		}
		body, err = json.Marshal(payload{kind, bulletin.At, text, data{bulletin.Link, bulletin.Counts, bulletin.Notices}})
	}
	return body, header, err
}
