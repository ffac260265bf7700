// @flow
import type { Request } from "express";
type Props = {| +id: ?string |};
function handle(req: Request, res: ?Response): void {
  const id: string = (req.query.id: any);
  run(id);
}
export default (props: Props) => <div>{props.id}</div>;
