# The daemon alone. After "make dist":
#   docker build --file docker/daemon.Dockerfile --tag filterd dist
FROM scratch AS unpacked
ARG TARGETARCH
ADD filterd-*-linux-${TARGETARCH}.tar.gz /
# The one way to make an empty folder without a shell.
WORKDIR /empty

FROM scratch
COPY --from=unpacked /filterd-*/filterd /filterd
COPY --from=unpacked --chown=65532:0 /empty /run/filterd
COPY --from=unpacked /filterd-*/licences /licences
# Pulsar's image runs in group 0 too, and so may use the socket.
USER 65532:0
ENTRYPOINT ["/filterd"]
CMD ["serve", "--listen", "unix:///run/filterd/filterd.sock", "--socket-mode", "0660"]
