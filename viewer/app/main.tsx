import { render } from "preact";

render(<h1>wick</h1>, document.body);
