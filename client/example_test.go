package client_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
)

// The manual quotes ExampleGovern, and a test keeps the two alike.

// Give the built-in agent a task, and follow its run.
func Example() {
	ctx, address, token := context.Background(), os.Getenv("COUNTERSIGN_SERVER"), os.Getenv("COUNTERSIGN_TOKEN")
	api := client.New(address, token) // The address is such as http://127.0.0.1:7420.
	item, err := api.CreateWorkItem(ctx, domain.WorkItemRequest{Title: "Say hello", Instructions: "Greet Ada."})
	if err != nil {
		log.Fatal(err)
	}
	run, err := api.Once("hello-1").StartRun(ctx, domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverAgent})
	if err != nil {
		log.Fatal(err)
	}
	for event, err := range api.FollowRun(ctx, run.ID, 0) {
		fmt.Println(event.Type, err) // After an error, going on reconnects and misses nothing.
	}
	// Output:
	// run.started <nil>
	// run.completed <nil>
}

// Put a function of your own behind the owner's approval. Here the owner lowers the amount before approving.
func ExampleGovern() {
	type Refund struct {
		Order string `json:"order"`
		Cents int    `json:"cents"`
	}
	pay := func(_ context.Context, approved Refund) (string, error) {
		return fmt.Sprintf("paid %d cents for order %s", approved.Cents, approved.Order), nil
	}
	ctx, address, token := context.Background(), os.Getenv("COUNTERSIGN_SERVER"), os.Getenv("COUNTERSIGN_TOKEN")
	result, err := client.Govern(ctx, client.New(address, token),
		client.Governed[Refund]{Tool: "refund", Key: "refund-1042", Arguments: Refund{"1042", 500}}, pay)
	fmt.Println(result, err)
	// Output: paid 450 cents for order 1042 <nil>
}

// Drive a run with an agent of your own. A read answers at once, and an action waits for the owner.
func ExampleClient_SubmitCall() {
	ctx, api := context.Background(), client.New(os.Getenv("COUNTERSIGN_SERVER"), os.Getenv("COUNTERSIGN_TOKEN"))
	item, err := api.CreateWorkItem(ctx, domain.WorkItemRequest{Title: "Say hello", Instructions: "Greet ada@example.org."})
	if err != nil {
		log.Fatal(err)
	}
	run, err := api.StartRun(ctx, domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal})
	if err != nil {
		log.Fatal(err)
	}
	call, err := api.SubmitCall(ctx, run.ID, domain.CallRequest{Tool: domain.ToolMailSend, Key: "greeting",
		Arguments: []byte(`{"to": ["ada@example.org"], "subject": "Hello", "body": "Hello, Ada."}`)})
	for err == nil && !call.Status.Finished() {
		fmt.Println(call.Status)
		call, err = api.GetCall(ctx, run.ID, call.ID, time.Minute)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(call.Status)
	if _, err := api.FinishRun(ctx, run.ID, domain.FinishRequest{Answer: "The greeting is " + string(call.Status) + "."}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// pending
	// done
}

// Show a person what waits for them, and pass on their yes. The digest ties it to exactly what was shown.
func ExampleClient_ApproveProposal() {
	ctx, api := context.Background(), client.New(os.Getenv("COUNTERSIGN_SERVER"), os.Getenv("COUNTERSIGN_TOKEN"))
	waiting, err := api.ListInbox(ctx).All()
	if err != nil {
		log.Fatal(err)
	}
	for _, entry := range waiting {
		if entry.Kind != domain.InboxApproval {
			continue
		}
		fmt.Printf("%q, with %d warnings\n", entry.Proposal.Effect, len(entry.Proposal.Warnings))
		// Ask the person here.
		approved, err := api.ApproveProposal(ctx, entry.Proposal.ID, domain.ApproveRequest{Digest: entry.Proposal.Digest})
		fmt.Println(approved.Status, err)
	}
	// Output:
	// "Send a mail to ada@example.org.", with 0 warnings
	// approved <nil>
}

// Tell refusals apart by their code, and never by their text.
func ExampleCodeOf() {
	api := client.New(os.Getenv("COUNTERSIGN_SERVER"), os.Getenv("COUNTERSIGN_TOKEN"))
	if _, err := api.GetRun(context.Background(), "run_of_nobody"); client.CodeOf(err) == domain.CodeNotFound {
		fmt.Println("There is no such run.")
	}
	// Output: There is no such run.
}

// Wait up to a minute for a server that is restarting. The key makes sure that the task is created only once.
func ExampleRetry() {
	api := client.New(os.Getenv("COUNTERSIGN_SERVER"), os.Getenv("COUNTERSIGN_TOKEN"))
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	item, err := client.Retry(ctx, client.Retryable, func() (domain.WorkItem, error) {
		return api.Once("report-week-1").CreateWorkItem(ctx, domain.WorkItemRequest{Title: "Weekly report", Instructions: "Sum up this week's mail."})
	})
	fmt.Println(item.Title, err)
	// Output: Weekly report <nil>
}
