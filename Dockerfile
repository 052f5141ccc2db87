FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
# grpcnotrace leaves out gRPC's debugging pages, whose templates would add 15 MB.
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -tags grpcnotrace -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/backstop ./cmd/backstop
RUN mkdir /out/data

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /out/backstop /usr/local/bin/backstop
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# The admin port stays on loopback until BACKSTOP_ADMIN_LISTEN and BACKSTOP_ADMIN_TOKEN open it.
ENV BACKSTOP_LISTEN=0.0.0.0:8080 BACKSTOP_DATA=/data
VOLUME /data
EXPOSE 8080 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=20s CMD ["backstop", "health"]
ENTRYPOINT ["backstop"]
CMD ["serve"]
