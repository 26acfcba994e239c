package provenance

import (
	"iter"
	"regexp"
	"strings"

	"github.com/countersign/countersign/domain"
)

// The owner also names an address in order to forbid it, or only to talk about it. So one counts as given only in
// a plain order to write to it. The patterns know English. Whatever they do not recognise is a mention, which permits nothing.
const (
	// After tellingVerbs comes the person, and then the message. After sendingVerbs the person may also come later, as in "send it to".
	tellingVerbs = `tell|ask|remind|notify|inform|let`
	sendingVerbs = `write|send|mail|e-?mail|reply|respond|answer|forward|cc|bcc|copy|message|draft|share|follow up`
	orderVerbs   = tellingVerbs + `|` + sendingVerbs + `|invite|thank|contact|chase|use`
)

// leadIns are the words that may stand between the start of an order and its verb.
const leadIns = `kindly|also|always|just|do|now|next|first|finally|(?:can|could|would|will) you|i(?: want| need| would like|['’]d like) you to|you (?:should|must|may|can)`

var (
	negation = regexp.MustCompile(`\b(no|not|never|nor|none|nothing|nobody|neither|cannot|dont|without|except|exclud\w+|unless|avoid|stop|skip|ignore|` +
		`block\w*|beware|forbid\w*|refrain|besides|leave out|instead of|(other|rather) than|(apart|aside) from|(all|any\w*|every\w*) but)\b|n['’]t\b`)
	notNegation = regexp.MustCompile(`\b(do not|don['’]?t) forget to\b|^no,|^(if|when|once)\b[^,@]*,|\b(the|an?) (stop|skip)\b`)
	// givenOutright is how an address is given without a verb: as an answer, a correction or a general rule.
	givenOutright = regexp.MustCompile(`^(please|it is|it['’]s|(his|her|their|the) (e-?mail )?address is|not (to )?@,? but( to)?)\s*$`)
	goesTo        = regexp.MustCompile(`\b(go|goes) to\s*$`)
	// lastOrder captures the last verb that begins a clause, and what follows it.
	lastOrder = regexp.MustCompile(`(?s)^(?:.*(?:,|\b(?:and|then|please)\s)|[\s\d.)*•-]*)\s*(?:(?:` + leadIns + `)\s+)*(` + orderVerbs + `)\b(.*)$`)
	// lastClause captures the clause that a value is in. A comma alone may only continue a list.
	lastClause = regexp.MustCompile(`(?s)^(?:.*,\s*(?:and|but|then|please|` + orderVerbs + `)\b)?(.*)$`)
	// afterTo captures the words between a value and the last word that introduces a recipient.
	afterTo = regexp.MustCompile(`(?s)^(?:.*\b(?:to|cc|bcc)\b)?(.*)$`)
	// naming is all that may stand between such a word and its address: nothing, or a name that introduces the address.
	naming = regexp.MustCompile(`^\PL*$|^(\s*[^\s]+){1,5}(\s*[<(\[,:]|\s+at)\s*$`)
	// remark begins what is said about an address, as in "mail to it is forbidden".
	remark = regexp.MustCompile(`^\PL*(is|are|was|were|has|have|would|will|must|should|can|may|keeps?|seems?|looks?)\b`)
	// tellNothing is the one negation that does not belong to a message that follows.
	tellNothing      = regexp.MustCompile(`^\PL*(nothing|none|under no|on no|no )`)
	telling, sending = regexp.MustCompile(`^(` + tellingVerbs + `)$`), regexp.MustCompile(`^(` + sendingVerbs + `)$`)
	// topic begins what a message is about, or is to say.
	topic = regexp.MustCompile(`\b(from|about|by|of|if|whether|that|when|who|what|why|how|me|because|say\w*|regarding|like)\b`)
	// listGap is what stands between two addresses of one list.
	listGap = regexp.MustCompile(`^(\PL|\band\b|\bor\b)*$`)
	// sentenceEnd does not take a line break for one, since text is wrapped, unless the next line looks like a new start.
	sentenceEnd = regexp.MustCompile(`[.!?;]\s+|\n\s*\n|\n[\s\d.)*•-]*\p{Lu}`)
)

// maxLeadIn bounds how much of a sentence is searched before an address.
const maxLeadIn = 2000

// sentences gives each sentence, with the heading above it in lower case.
func sentences(text string) iter.Seq2[string, string] {
	return func(yield func(heading, sentence string) bool) {
		heading := ""
		for text != "" {
			end, next := len(text), len(text)
			if gap := sentenceEnd.FindStringIndex(text); gap != nil {
				end, next = gap[0], gap[0]+1
			}
			sentence := strings.TrimSpace(text[:end])
			if !yield(heading, sentence) {
				return
			}
			if line, _, isHeading := strings.Cut(sentence+"\n", ":\n"); isHeading {
				heading = strings.ToLower(domain.Excerpt(line, maxLeadIn))
			} else if sentence != "" && strings.HasPrefix(strings.TrimLeft(text[end:], ".!?; \r"), "\n\n") {
				heading = ""
			}
			text = text[next:]
		}
	}
}

// mentionsIn gives each address and link key in the owner's text, with what the text makes of it.
// In a list, such as a sheet's cell, an address needs no order.
func mentionsIn(text string, list bool) iter.Seq2[string, domain.Trace] {
	list = list || listGap.MatchString(addressShape.ReplaceAllString(text, ""))
	return func(yield func(string, domain.Trace) bool) {
		for heading, sentence := range sentences(text) {
			lower, quote := notNegation.ReplaceAllString(strings.ToLower(sentence), "please"), domain.Excerpt(sentence, maxQuote)
			for address, origin := range addressOrigins(heading, lower, list) {
				if !yield(address, domain.Trace{Origin: origin, Quote: quote}) {
					return
				}
			}
			negated := negation.MatchString(lower)
			for _, link := range linksIn(sentence) {
				if negated && rulesOut(lower[:max(strings.Index(lower, strings.ToLower(link)), 0)]) {
					continue
				}
				if !yield(linkKey(link), domain.Trace{Origin: domain.OriginOwner}) {
					return
				}
			}
		}
	}
}

func addressOrigins(heading, sentence string, list bool) iter.Seq2[string, domain.Origin] {
	return func(yield func(string, domain.Origin) bool) {
		addresses := addressesIn(sentence)
		if len(addresses) == 0 {
			return
		}
		last := addresses[len(addresses)-1]
		tail := topic.Split(sentence[strings.LastIndex(sentence, last)+len(last):], 2)[0]
		origin, end := domain.OriginMentioned, 0
		for i, address := range addresses {
			start := end + max(strings.Index(sentence[end:], address), 0)
			if (i == 0 || !listGap.MatchString(sentence[end:start])) && start <= maxLeadIn {
				origin = originAfter(addressShape.ReplaceAllString(sentence[:start], "@"), tail, list, negation.MatchString(heading))
			} else if !list && origin == domain.OriginOwner && !listGap.MatchString(sentence[end:start]) {
				origin = domain.OriginMentioned
			}
			if end = min(start+len(address), len(sentence)); !yield(address, origin) {
				return
			}
		}
	}
}

func originAfter(before, tail string, list, doubtful bool) domain.Origin {
	order := lastOrder.FindStringSubmatch(before)
	// "Under no circumstances" may come last. In "tell her not to come", the negation belongs to the message.
	if order != nil && telling.MatchString(order[1]) {
		doubtful = doubtful || tellNothing.MatchString(tail)
	} else {
		doubtful = doubtful || negation.MatchString(tail)
	}
	switch {
	case givenOutright.MatchString(before) && !doubtful:
		return domain.OriginOwner
	case rulesOut(before):
		return domain.OriginRuledOut
	case doubtful || negation.MatchString(before):
		return domain.OriginMentioned
	case list || !remark.MatchString(tail) && (goesTo.MatchString(before) || order != nil && ordersMailTo(order[1], order[2])):
		return domain.OriginOwner
	default:
		return domain.OriginMentioned
	}
}

// ordersMailTo reports whether an address that follows these words is the one to write to.
func ordersMailTo(verb, words string) bool {
	switch trimmed := strings.TrimSpace(words); verb {
	case "reply", "respond", "answer": // To answer a mail from someone is to write to them.
		if strings.HasSuffix(trimmed, "from") {
			return !topic.MatchString(afterTo.FindStringSubmatch(strings.TrimSuffix(trimmed, "from"))[1])
		}
	case "share", "follow up":
		words = strings.ReplaceAll(words, " with ", " to ")
	}
	if sending.MatchString(verb) {
		words = afterTo.FindStringSubmatch(words)[1]
	}
	return naming.MatchString(words) && !topic.MatchString(words) && !strings.Contains(words, " to ")
}

func rulesOut(before string) bool {
	return negation.MatchString(lastClause.FindStringSubmatch(before[max(len(before)-maxLeadIn, 0):])[1])
}
