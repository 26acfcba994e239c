package reference

import "strings"

// limits names the constants that a user can run into. Each line is a package and some of its constants. One that counts
// bytes, and does not say so in its name, ends in :bytes. The page has the first paragraph of each one's comment.
var limits = []struct {
	heading string
	lines   []string
}{
	{"Requests", []string{
		"api maxBodyBytes maxUploadBytes maxValues readTimeout",
		"domain MaxLineBytes MaxTextBytes MaxArgumentsBytes maxNesting MaxBulk",
		"internal/control answerTimeout MaxWait",
		"internal/config defaultRequestsPerMinute",
		"internal/throttle StrangerRequestsPerMinute maxBuckets",
		"client longestThrottle longestOutage",
	}},
	{"Sign-in and tokens", []string{
		"domain SignInLife LinkLife",
		"internal/control AttemptLife",
		"domain MaxPasskeys",
		"internal/passkey recoveryCodes",
		"domain ConfirmationLife",
		"internal/oauth CodeLife AccessLife IdleLife refreshGrace",
		"api maxOAuthBytes",
	}},
	{"Tasks and runs", []string{
		"domain/policy maxDocuments",
		"domain MaxDocumentBytes",
		"internal/cli maxUploadBytes",
		"domain/policy maxAcceptanceRules maxSchemaBytes",
		"domain DefaultTimeout MaxDuration defaultSteps defaultTokens MaxSteps",
		"domain/runstate MaxOpenCalls maxParallelCalls maxSteeringBytes maxSteering",
		"domain MaxRunFiles MaxRunFileBytes",
	}},
	{"Proposals, grants and routines", []string{
		"domain highRiskWait normalRiskWait",
		"domain/policy DefaultMaxRecipients MaxRecipients maxApprovers",
		"internal/config maxRulesBytes",
		"domain maxLinkWarnings",
		"internal/broker/provenance maxSearches maxLookups sentFreshness",
		"domain/policy maxConditionBytes",
		"internal/control previewedProposals",
		"domain ForgottenKeyWindow DefaultRoutineLife FailuresToPause UnreadToPause",
	}},
	{"Retries and outages", []string{
		"domain MaxFailures",
		"domain/runstate MaxRepeats shortOutageWait longestWait LastingDelay",
		"internal/throttle maxRetryAfter",
		"domain/runstate maxTries maxLooks lookPatience UnknownsToHold firstProbe secondProbe thirdProbe lastProbe",
		"workflows HeartbeatTimeout",
	}},
	{"The agent and its models", []string{
		"domain MinContextTokens",
		"internal/model assumedWindow reasoningOutput plainOutput",
		"domain/runstate leastOutputTokens",
		"internal/agent bytesPerToken maxOffered maxOfferedBytes",
		"internal/model hostedIdleTimeout localIdleTimeout maxReplyBytes maxParts",
	}},
	{"Delegation", []string{
		"domain/runstate MaxDepth maxChildren MaxOpenChildren MaxEscalations maxChildSchemaBytes maxKnownIDs",
	}},
	{"Memory and evaluations", []string{
		"domain MaxMemoryBytes",
		"internal/store MaxLastingMemories MaxWorkingMemories",
		"domain episodicRetention",
		"internal/agent memoryShare maxRecalled maxEpisodes",
		"internal/connector/memory maxMatches",
		"domain/policy maxCases TrialsAtOnce trialLife",
		"domain/runstate closeAction",
		"domain closenessMargin",
	}},
	{"Mail", []string{
		"internal/format/email MaxSize:bytes",
		"internal/connector/mail maxAttachmentBytes",
		"internal/broker maxWrittenBytes",
		"internal/format/markdown maxBytes",
		"internal/format/email maxQuotation",
		"domain MaxSignatureBytes maxAliases LateAfter keptFor",
		"internal/format/email maxParts maxMultiparts maxHeaderBytes maxSubject maxDepth maxNestedBytes maxInvitation:bytes maxPageSize",
		"internal/connector/mail listedRecipients overlap threadPage quotedLength shownTexts shownTextLength situationTimeout",
		"internal/connector/gmail readingStopsAt leastReading getUnits threadUnits usualPage maxSentSearched",
	}},
	{"Files", []string{
		"internal/format/extract TextPageLength",
		"internal/format/htmltext maxNodes maxDepth maxAttributes maxMargins baseSteps baseSpanBytes",
		"internal/format/archive MaxEntries MaxUnpackedBytes MaxDepth maxTokenBytes maxRelationshipBytes MaxTime",
		"internal/format/office maxNodes maxTextBytes",
		"internal/format/workbook MaxCells MaxTextBytes",
		"internal/format/sheet maxCells maxTitles",
		"internal/format/calendar maxSize:bytes",
		"internal/format/pdf maxPages maxCharacters maxPageCharacters maxMemory:bytes maxTime timePerPage",
	}},
	{"Pictures", []string{
		"internal/format/picture maxPhotoPixels maxPixels maxSourceEdge maxPages maxDecodeTime MaxEdge MaxBytes MaxStrips",
		"internal/connector/document enoughPictures",
		"domain MaxPictures",
		"internal/agent maxShown",
		"internal/model pixelsPerToken leastPictureTokens",
	}},
	{"Scripts", []string{
		"internal/script maxSourceBytes maxOutputBytes maxResultBytes maxSteps maxTime maxDepth maxLiveBytes hardMemoryBytes maxCalls maxBatchBytes",
		"domain MaxBatch",
		"internal/script maxPartBytes maxRunning",
		"internal/merge resultRows",
	}},
	{"Code", []string{
		"internal/config defaultCodeTimeout",
		"internal/connector/code maxMemoryBytes maxSpawns maxDiskBytes",
		"internal/sandbox maxEntries",
		"internal/connector/code maxOutputBytes",
		"internal/sandbox keptOutput:bytes",
	}},
	{"The web and the browser", []string{
		"internal/format/webaddress maxWebAddressBytes",
		"internal/connector/webfetch fetchTimeout maxRedirects maxBodyBytes maxTextLength",
		"internal/format/extract maxArticleTags maxArticleDepth maxLinkBytes maxAllLinksBytes",
		"internal/connector/browser maxBodyBytes requestTimeout sendTimeout maxRequests maxDownloads maxStorage:bytes maxBrowsers maxRecorded:bytes maxSteps shortestHidden",
	}},
	{"MCP", []string{
		"internal/connector/mcp maxTools maxMessageBytes maxResultBytes",
		"internal/config maxToolName",
		"internal/connector/mcp maxReach lastRetry programStartWait addressStartWait sessionIdle sessionRecent",
		"api defaultMCPWait progressMCPWait",
		"domain MaxMCPWait",
		"internal/control mcpHeartbeat maxOpenMCPTasks",
		"internal/broker mcpMemory",
	}},
	{"Webhooks", []string{
		"domain/runstate burstQuiet burstLimit maxListed",
		"internal/webhook postTimeout",
		"workflows firstWebhookRetry slowestWebhookRetry",
		"internal/store deliveryLimit",
	}},
	{"Search, audit and evidence", []string{
		"domain/search MaxLength maxTerms",
		"internal/store matchesShown matchesInOneTask",
		"domain auditArgumentLength auditWhatLength",
		"internal/format/sheet maxCellLength",
		"internal/evidence MaxArchiveRows MaxFileBytes",
	}},
	{"The server", []string{
		"internal/config maxFileBytes",
		"cmd/countersign maxDrainDelay requestGrace",
		"worker stopTimeout sweepInterval",
		"internal/ops/temporalserver retention",
		"internal/store maxConnections",
		"internal/ops/datadir leastRoom:bytes",
		"internal/ops/doctor spareRoom:bytes maxSkew longestSilence",
		"internal/ops/telemetry minTokenLength",
		"internal/keys shortestSecret",
	}},
}

// Limits returns limits.md.
func (s *Source) Limits() string {
	p := newPage(s.t, "Limits", "the constants that `internal/testing/reference/limits.go` lists, and their comments")
	var headings []string
	for _, section := range limits {
		headings = append(headings, section.heading)
	}
	p.contents(headings...)
	p.block("A size is the largest that is allowed. [Config](config.md) has the limits that you can set, and the [API](api.md) and [Tools](tools.md) the bounds of single fields.")
	for _, section := range limits {
		var rows [][]string
		for _, line := range section.lines {
			folder, names, _ := strings.Cut(line, " ")
			for name := range strings.FieldsSeq(names) {
				name, bytes := strings.CutSuffix(name, ":bytes")
				value := s.value(module+folder, name, bytes)
				meaning, _, _ := strings.Cut(p.need("The limit "+folder+"."+name, s.comment(module+folder, name)), "\n\n")
				rows = append(rows, []string{inline(meaning), strings.ReplaceAll(value, " ", "&nbsp;")})
			}
		}
		p.block("## %s", section.heading)
		p.table(rows, "What", "Limit")
	}
	return p.String()
}
