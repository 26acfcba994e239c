FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# The build has no .git, so what `countersign version` prints is given with --build-arg.
ARG VERSION COMMIT
RUN stamp="$(go list -m)/internal/ops/version" && CGO_ENABLED=0 go build -trimpath \
    -ldflags "-s -w -X $stamp.release=$VERSION -X $stamp.commit=$COMMIT" -o /countersign ./cmd/countersign

FROM alpine:3.22
# backup and restore need client programs no older than the Postgres of docker-compose.yaml.
RUN apk add --no-cache postgresql17-client
RUN adduser -D -u 10001 countersign && install -d -o countersign -m 0700 /data
COPY --from=build /countersign /usr/local/bin/countersign
USER countersign
ENV COUNTERSIGN_DATA_DIR=/data
VOLUME /data
EXPOSE 7420
ENTRYPOINT ["countersign"]
CMD ["serve", "--listen", "0.0.0.0:7420"]
