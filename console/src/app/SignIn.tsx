import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { ApiError, keepKey, whoAmI } from "../api/client";
import { ME, queries } from "../api/hooks";
import logo from "../logo.svg";
import { Button } from "../ui/Button";
import { Field } from "../ui/fields";
import { Failure } from "../ui/notices";

export function SignIn({ hasProvider }: { hasProvider: boolean }) {
  const [key, setKey] = useState("");
  const attempt = useMutation({
    mutationFn: async () => {
      keepKey(key.trim());
      try {
        queries.setQueryData(ME, await whoAmI());
      } catch (error) {
        keepKey(null);
        const isWrong = !(error instanceof ApiError) || error.status === 401;
        throw isWrong ? new Error("that key is wrong, expired or revoked") : error;
      }
    },
  });
  const returnTo = new URLSearchParams({ return_to: `/${location.hash}` });
  return (
    <main className="sign-in">
      <form
        className="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          attempt.mutate();
        }}
      >
        <img src={logo} alt="" width={40} height={40} />
        <h1>Sign in to Hookline</h1>
        {hasProvider ? (
          <a
            className="button primary"
            href={`auth/sign-in?${returnTo}`}
            onClick={() => keepKey(null)}
          >
            Continue with your organisation
          </a>
        ) : (
          <p className="faint">
            Open the link that <code>hookline up</code> printed, or paste an API key.
          </p>
        )}
        <Field label="API key">
          <input type="password" required value={key} onChange={(e) => setKey(e.target.value)} />
        </Field>
        <Failure error={attempt.error} />
        <Button type="submit" tone={hasProvider ? undefined : "primary"} busy={attempt.isPending}>
          Sign in with a key
        </Button>
      </form>
    </main>
  );
}
