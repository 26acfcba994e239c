package domain

import "fmt"

// Wording says where the text of a memory came from.
type Wording struct {
	Origin Origin `json:"origin" enum:"owner,untrusted,nowhere"`
	Source string `json:"source,omitempty" doc:"Where it was found. For nowhere: the last untrusted content that the run had read, if any."`
	Quote  string `json:"quote,omitempty" doc:"The untrusted words, as they were spelt."`
}

func (p Provenance) memoryWarnings() (warnings []Warning) {
	switch wording := p.Wording; {
	case wording.Origin == OriginUntrusted:
		warnings = append(warnings, Warning{Code: WarnUntrustedWording,
			Message: fmt.Sprintf("The wording is from %s, not from the owner: “%s”", wording.Source, wording.Quote)})
	case wording.Origin == OriginNowhere && wording.Source != "":
		warnings = append(warnings, Warning{Code: WarnReadUntrusted,
			Message: fmt.Sprintf("These are not the owner's words, and the run had read untrusted content, such as %s. That may have suggested them.", wording.Source)})
	}
	for _, trace := range p.Addresses {
		if trace.Origin.Flagged() {
			warnings = append(warnings, trace.warning("address", WarnUntrustedRecipient, WarnUntracedRecipient))
		}
	}
	return warnings
}
