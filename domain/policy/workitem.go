package policy

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/countersign/countersign/domain"
)

// File is a document with its bytes.
type File struct {
	domain.Document
	Content []byte
}

// maxDocuments is the most documents in one revision of a Work Item.
const maxDocuments = 100

// CheckWorkItem checks the request and returns its documents.
func CheckWorkItem(request domain.WorkItemRequest) ([]File, error) {
	if err := domain.FirstError(domain.Require("title", request.Title, domain.CheckLine), domain.Require("instructions", request.Instructions, domain.CheckText), checkAcceptance(request.Acceptance)); err != nil {
		return nil, err
	}
	return CheckUploads("documents", request.Documents)
}

// CheckUploads checks the uploads in a request's field of this name, and returns their files.
func CheckUploads(list string, uploads []domain.DocumentUpload) ([]File, error) {
	if len(uploads) > maxDocuments {
		return nil, domain.Invalidf(list, "has %d entries; the limit is %d", len(uploads), maxDocuments)
	}
	var files []File
	for i, upload := range uploads {
		field := fmt.Sprintf("%s[%d]", list, i)
		if slices.ContainsFunc(files, func(f File) bool { return f.Name == upload.Name }) {
			return nil, domain.Invalidf(field+".name", "%q is the name of an earlier document", upload.Name)
		}
		file, err := uploadedFile(upload, field)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func uploadedFile(upload domain.DocumentUpload, field string) (File, error) {
	if err := domain.Require(field+".name", upload.Name, domain.CheckLine); err != nil {
		return File{}, err
	}
	if len(upload.Name) > domain.MaxNameBytes || strings.ContainsAny(upload.Name, `/\`) {
		return File{}, domain.Invalidf(field+".name", "must be a file name of at most %d bytes, without a folder", domain.MaxNameBytes)
	}
	content, err := uploadedContent(upload, field)
	if err != nil {
		return File{}, err
	}
	if len(content) > domain.MaxDocumentBytes {
		return File{}, domain.TooLarge(field, len(content), domain.MaxDocumentBytes)
	}
	mediaType := cmp.Or(upload.MediaType, mime.TypeByExtension(path.Ext(upload.Name)), http.DetectContentType(content))
	if err := domain.CheckLine(field+".media_type", mediaType); err != nil {
		return File{}, err
	}
	if kind, _, err := mime.ParseMediaType(mediaType); err != nil || !strings.Contains(kind, "/") {
		return File{}, domain.Invalidf(field+".media_type", "%q is not a media type such as application/pdf", mediaType)
	}
	return File{Document: domain.Document{Name: upload.Name, MediaType: mediaType, Size: len(content), SHA256: domain.DigestOf(content), Own: upload.Own, Shareable: upload.Shareable}, Content: content}, nil
}

func uploadedContent(upload domain.DocumentUpload, field string) ([]byte, error) {
	switch {
	case (upload.Text == nil) == (upload.ContentBase64 == nil):
		return nil, domain.Invalidf(field, "needs either text or content_base64")
	case upload.Text == nil:
		content, err := base64.StdEncoding.DecodeString(*upload.ContentBase64)
		if err != nil {
			return nil, domain.Invalidf(field+".content_base64", "%v", err)
		}
		return content, nil
	case strings.ContainsRune(*upload.Text, 0):
		return nil, domain.Invalidf(field+".text", "must not contain a NUL character; send bytes as content_base64")
	default:
		return []byte(*upload.Text), nil
	}
}

// maxAcceptanceRules is the most acceptance rules of a Work Item.
const maxAcceptanceRules = 50

func compileAcceptance(rule domain.AcceptanceRule) (cel.Program, error) {
	return compileCondition(rule.Require, cel.Variable("answer", cel.StringType), cel.Variable("output", cel.DynType), cel.Variable("executed", cel.IntType))
}

func checkAcceptance(rules []domain.AcceptanceRule) error {
	if len(rules) > maxAcceptanceRules {
		return domain.Invalidf("acceptance", "has %d rules; the limit is %d", len(rules), maxAcceptanceRules)
	}
	for i, rule := range rules {
		field := fmt.Sprintf("acceptance[%d]", i)
		if err := domain.FirstError(domain.Require(field+".require", rule.Require, domain.CheckLine), domain.CheckLine(field+".message", rule.Message)); err != nil {
			return err
		}
		if _, err := compileAcceptance(rule); err != nil {
			return domain.Invalidf(field+".require", "does not compile: %v", err)
		}
	}
	return nil
}

// CheckOutput checks a run's answer against the output schema in its contract.
func CheckOutput(run domain.Run, answer string) domain.Check {
	const name = "output_schema"
	if !json.Valid([]byte(answer)) {
		return failed(name, "the answer must be JSON and nothing else")
	}
	compiled, err := CompileSchema(name, run.Contract.OutputSchema, schemaFormats(run)...)
	if err == nil {
		err = compiled.Validate("answer", json.RawMessage(answer))
	}
	if err != nil {
		return failed(name, "%v", err)
	}
	return passed(name, "the answer satisfies the schema")
}

// JudgeAnswer checks an answer against one acceptance rule. The facts are the variables that the rule can use.
func JudgeAnswer(rule domain.AcceptanceRule, name string, facts map[string]any) domain.Check {
	program, err := compileAcceptance(rule)
	holds := false
	if err == nil {
		holds, err = evalCondition(program, facts)
	}
	return conditionCheck(name, rule.Require, rule.Message, holds, err)
}

// knownIDFormat is the format of a string in a child's output that must be the id of a message or the name of a document that it was shown.
const knownIDFormat = "known_id"

func schemaFormats(run domain.Run) []*jsonschema.Format {
	if run.Depth() == 0 {
		return nil
	}
	known := run.KnownIDs()
	return []*jsonschema.Format{{Name: knownIDFormat, Validate: func(value any) error {
		if id, isText := value.(string); isText && !known[id] {
			return errors.New("it is not the id of a message that you have found or read, or the name of one of your documents")
		}
		return nil
	}}}
}
