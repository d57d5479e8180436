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
	"strconv"
	"time"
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
	if err != nil {
		return nil, err
	}
	err = errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file+".new", key, 0o600))
	return key, errors.Join(err, os.Rename(file+".new", file))
}

// agreeOnKey returns the gateway's public key: that of the named control container or, with none, a new one of our own.
func agreeOnKey(ctx context.Context, control string) (ed25519.PublicKey, error) {
	if control != "" {
		return fetchKey(ctx, net.JoinHostPort(control, strconv.Itoa(keyPort)))
	}
	key, err := makeKey(keyFile)
	if err != nil {
		return nil, err
	}
	public := key.Public().(ed25519.PublicKey)
	return public, serve(keyPort, func(conn net.Conn) {
		_, _ = conn.Write(public) // an agent that misses it asks again
		conn.Close()
	})
}

// fetchKey waits until the control container has started.
func fetchKey(ctx context.Context, addr string) (ed25519.PublicKey, error) {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		conn, err := net.DialTimeout("tcp4", addr, time.Second)
		if err != nil {
			continue
		}
		_ = conn.SetDeadline(time.Now().Add(proofTime)) // it is open
		key, err := read[[ed25519.PublicKeySize]byte](conn)
		conn.Close()
		if err == nil {
			return key[:], nil
		}
	}
	return nil, ctx.Err()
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
