package knaster_test

import (
	"context"
	"fmt"
	"log"

	knaster "knaster.example/knaster.git/client/go"
)

func Example() {
	client, err := knaster.NewClientFromEnv()
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	ran, err := client.RunEgglog(context.Background(), knaster.Egglog(`
		(datatype Expr (Num i64) (Var String) (Add Expr Expr))
		(rewrite (Add (Num a) (Num b)) (Num (+ a b)))
		(let $e (Add (Var "x") (Add (Num 1) (Num 2))))
		(run 10)
		(extract $e)`), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(ran.Output)
	// Output: (Add (Var "x") (Num 3))
}
