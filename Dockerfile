FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /out/ ./cmd/chronos-sqld \
 && mkdir /empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/chronos-sqld /usr/local/bin/
COPY --from=build --chown=65532:65532 /empty /data
COPY --from=build --chown=65532:65532 /empty /tmp
USER 65532:65532
# Clients are not on the container's loopback, so they must use TLS.
ENV CHRONOS_DATA_DIR=/data CHRONOS_LISTEN=0.0.0.0:5433 CHRONOS_HTTP=0.0.0.0:8433
VOLUME /data
EXPOSE 5433 8433
ENTRYPOINT ["/usr/local/bin/chronos-sqld"]
CMD ["serve"]
