package agent

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"fogstorm/testbed/wire"
)

// An agent takes calls only through the gateway, which signs a challenge with a key that
// only root in its own container can read. The agents fetch the public half before any
// of a user's code runs. So no compose file, environment or device holds a secret.

const (
	// privateDir holds what a job's code must not touch.
	privateDir = "/run/agent"
	keyFile    = privateDir + "/key"

	// proofTime is how long a caller has to answer the challenge.
	proofTime = time.Minute
)

type challenge [32]byte

// makeKey makes the gateway's key. A container that is restarted keeps its key, as the other agents know that one.
func makeKey(file string) (ed25519.PrivateKey, error) {
	key, err := os.ReadFile(file)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	_, key, err = ed25519.GenerateKey(nil)
	dir := filepath.Dir(file)
	if err := errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	return key, renameio.WriteFile(file, key, 0o600, renameio.WithTempDir(dir))
}

// gatewayKey returns the gateway's public key, from the named control container. With no name,
// the gateway runs in this container, which then makes the key and hands it out.
func gatewayKey(ctx context.Context, control string) (ed25519.PublicKey, error) {
	if control != "" {
		return fetchKey(ctx, control, wire.KeyPort)
	}
	key, err := makeKey(keyFile)
	if err != nil {
		return nil, err
	}
	public := key.Public().(ed25519.PublicKey)
	return public, serve(wire.KeyPort, func(conn net.Conn) {
		_, _ = conn.Write(public) // An agent that misses it asks again.
		conn.Close()
	})
}

// fetchKey asks for the key until the control container has started and answers.
func fetchKey(ctx context.Context, host string, port int) (ed25519.PublicKey, error) {
	for ; ; time.Sleep(retryTime) {
		conn, err := awaitPort(ctx, host, port)
		if err != nil {
			return nil, err
		}
		_ = conn.SetDeadline(time.Now().Add(proofTime)) // It fails only on a closed connection.
		key, err := read[[ed25519.PublicKeySize]byte](conn)
		conn.Close()
		if err == nil {
			return key[:], nil
		}
	}
}

// isGateway challenges whoever has connected to an agent.
func isGateway(caller net.Conn, key ed25519.PublicKey) bool {
	var c challenge
	rand.Read(c[:])
	errDeadline := caller.SetDeadline(time.Now().Add(proofTime))
	_, errWrite := caller.Write(c[:])
	proof, errRead := read[[ed25519.SignatureSize]byte](caller)
	err := errors.Join(errDeadline, errWrite, errRead, caller.SetDeadline(time.Time{}))
	return err == nil && ed25519.Verify(key, c[:], proof[:])
}

// prove answers an agent's challenge with the key in the file.
func prove(agent net.Conn, file string) error {
	key, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	c, err := read[challenge](agent)
	if err != nil {
		return err
	}
	_, err = agent.Write(ed25519.Sign(key, c[:]))
	return err
}
