package web

import (
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/control"
	"github.com/countersign/countersign/internal/legible"
)

const titleLength = 70

// startForm is the form that starts work, with its initial values.
type startForm struct {
	readiness
	tools  []domain.Tool
	models []string
	// item is the Work Item to run again, or nil for a new one.
	item *domain.WorkItem
	like domain.RunRequest
}

func (a *app) startPage(r *request) (err error) {
	view := startForm{models: a.control.Models, like: domain.RunRequest{Budget: domain.DefaultBudget, Timeout: domain.DefaultTimeout}}
	tools, toolsErr := a.control.Tools(r.Context(), r.caller, domain.PageRequest{})
	if view.readiness, err = a.readiness(r); cmp.Or(err, toolsErr) != nil {
		return cmp.Or(err, toolsErr)
	}
	view.tools = tools.Items
	if id := domain.WorkItemID(r.URL.Query().Get("work_item")); id != "" {
		if view.item, err = a.control.WorkItem(r.Context(), r.caller, id, 0); err != nil {
			return err
		}
		runs, err := a.control.Runs(r.Context(), r.caller, domain.RunFilter{WorkItemID: id}, domain.PageRequest{Limit: 1})
		if err != nil {
			return err
		}
		for _, last := range runs.Items {
			life := max(last.Deadline.Sub(last.CreatedAt).Round(time.Minute), time.Minute)
			view.like = domain.RunRequest{Model: last.Model, Tools: last.Tools, Budget: last.Budget, Timeout: domain.Duration(life)}
		}
	}
	return r.render(startView(r, view))
}

func (a *app) start(r *request) (string, error) {
	request, err := r.runRequest()
	if err != nil {
		return "", err
	}
	var run *domain.Run
	if request.WorkItemID != "" {
		run, err = a.control.StartRun(r.Context(), r.caller, r.key(), request)
	} else {
		run, err = a.startWork(r, request)
	}
	if err != nil {
		return "", err
	}
	return runPath(run.ID), nil
}

func (a *app) startWork(r *request, run domain.RunRequest) (*domain.Run, error) {
	item, err := r.workItemRequest()
	if err != nil {
		return nil, err
	}
	return a.control.StartWork(r.Context(), r.caller, r.key(), control.Work{Item: item, Run: run})
}

func (r *request) runRequest() (domain.RunRequest, error) {
	budget, err := r.budget()
	// The revision is the one that the form showed, so a newer one is not run unseen.
	request := domain.RunRequest{WorkItemID: domain.WorkItemID(r.URL.Query().Get("work_item")), Revision: r.position("revision"),
		Driver: domain.DriverAgent, Model: r.text("model"), Tools: r.tools(), Budget: budget}
	if typed := strings.TrimSpace(r.text("timeout")); typed != "" {
		if err := request.Timeout.UnmarshalText([]byte(typed)); err != nil {
			return request, domain.Invalidf("timeout", "%v", err)
		}
	}
	return request, err
}

func (r *request) workItemRequest() (domain.WorkItemRequest, error) {
	instructions := strings.TrimSpace(r.text("instructions"))
	if err := domain.Require("instructions", instructions, domain.CheckText); err != nil {
		return domain.WorkItemRequest{}, err
	}
	firstLine, _, _ := strings.Cut(instructions, "\n")
	files, err := r.files()
	return domain.WorkItemRequest{Title: cmp.Or(strings.TrimSpace(r.text("title")), legible.Gist(firstLine, titleLength)), Instructions: instructions, Documents: files}, err
}

func (r *request) files() ([]domain.DocumentUpload, error) {
	uploads := []domain.DocumentUpload{}
	if r.MultipartForm == nil {
		return uploads, nil
	}
	for _, header := range r.MultipartForm.File["documents"] {
		if header.Size > domain.MaxDocumentBytes {
			return nil, domain.TooLarge(header.Filename, int(header.Size), domain.MaxDocumentBytes)
		}
		file, err := header.Open()
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(file)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		uploads = append(uploads, upload(header.Filename, "", content))
	}
	return uploads, nil
}

func upload(name, mediaType string, content []byte) domain.DocumentUpload {
	return domain.DocumentUpload{Name: name, MediaType: mediaType, ContentBase64: new(base64.StdEncoding.EncodeToString(content))}
}
