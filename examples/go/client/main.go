// This calls Cordon: it sends the workflow `announce` an A2A message, and prints its output.
package main

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
)

type object = map[string]any
type content struct{ Parts []struct{ Text string } }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	inputs := object{"text": strings.Join(os.Args[1:], " ")}
	message := object{"messageId": rand.Text(), "role": "ROLE_USER", "parts": []object{{"data": inputs}}}
	call := object{"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": object{"message": message}}

	url := cmp.Or(os.Getenv("CORDON_SERVER"), "http://127.0.0.1:7878") + "/a2a/announce"
	request := must(http.NewRequest("POST", url, bytes.NewReader(must(json.Marshal(call)))))
	request.Header.Set("Authorization", "Bearer "+os.Getenv("CORDON_TOKEN"))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("A2A-Version", "1.0")
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()

	var reply struct {
		Error  struct{ Message string }
		Result struct {
			Task struct {
				ID     string
				Status struct {
					State   string
					Message content
				}
				Artifacts []content
			}
		}
	}
	err := json.NewDecoder(response.Body).Decode(&reply)
	task := reply.Result.Task
	if err != nil || task.ID == "" {
		log.Fatalf("No task (%s). %s", response.Status, reply.Error.Message)
	}
	if task.Status.State != "TASK_STATE_COMPLETED" {
		log.Fatalf("%s is in %s: %s", task.ID, task.Status.State, task.Status.Message.Parts[0].Text)
	}
	fmt.Println(task.Artifacts[0].Parts[0].Text)
}
