// Package domain holds Countersign's types and rules: runs, proposals, Assurance and the ledger.
// It does no I/O. The clock and randomness are handed in, so every rule can be tested as a function.
package domain
