package web

import (
	netmail "net/mail"

	"github.com/countersign/countersign/domain"
)

func recipientOf(typed string) netmail.Address {
	address, err := domain.ParseAddress("", typed)
	if err != nil {
		return netmail.Address{Address: typed}
	}
	return address
}
