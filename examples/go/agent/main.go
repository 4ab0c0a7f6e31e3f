// Cordon calls this: the least of an A2A agent, which answers each message at once and has no tasks.
package main

import (
	"crypto/rand"
	"encoding/json"
	"log"
	"net/http"
	"strings"
)

type object = map[string]any

func serve(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     any
		Method string
		Params struct {
			Message struct{ Parts []struct{ Text string } }
		}
	}
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(&request)
	reply := object{"jsonrpc": "2.0", "id": request.ID}
	if parts := request.Params.Message.Parts; err != nil || request.Method != "SendMessage" || len(parts) == 0 {
		reply["error"] = object{"code": -32600, "message": "This agent takes only SendMessage, with text."}
	} else {
		loud := []object{{"text": strings.ToUpper(parts[0].Text)}}
		message := object{"messageId": rand.Text(), "contextId": rand.Text(), "role": "ROLE_AGENT", "parts": loud}
		reply["result"] = object{"message": message}
	}
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(reply)
}

func main() {
	http.HandleFunc("POST /a2a", serve)
	log.Fatal(http.ListenAndServe("127.0.0.1:7393", nil))
}
