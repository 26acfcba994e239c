package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
)

// The manual quotes these examples, and a test in e2e keeps it to them.

func Example() {
	ctx, token := context.Background(), os.Getenv("COUNTERSIGN_TOKEN")
	api := client.New("http://127.0.0.1:7420", token)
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
}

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
}
